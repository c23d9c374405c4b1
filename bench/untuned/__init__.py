"""fastme on generated inputs that it was not tuned on, against peers and the machine's limits."""
