"""Maximum entropy (softmax regression) on sparse rows: the objective and its solvers."""
