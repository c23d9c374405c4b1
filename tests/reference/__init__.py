"""Pure-Python twins of the kernels, short enough to check by eye. Only tests use them."""
