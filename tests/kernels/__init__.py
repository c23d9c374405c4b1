"""test_X.py compares the kernels of csrc/X.c or _X.pyx with tests/reference/X.py."""
