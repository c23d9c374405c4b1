"""fastme beside fastText, Vowpal Wabbit, scikit-learn and LIBLINEAR, in one run.

Each library is imported only inside the process that measures it, so that none pays for another's
memory or threads.
"""

THREADS = 2
