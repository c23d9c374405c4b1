"""Dense weights to sparse ones."""

from libc.math cimport fabsf

include "../_dispatch.pxi"


def prune(weights, float least):
    """The positions (int64, in the flattened array) and values of weights of at least that size."""
    cdef const float* weight = floats(weights)
    cdef int64_t i, count = 0, size = weights.size
    with nogil:
        for i in range(size):
            count += fabsf(weight[i]) >= least
    positions, values = np.empty(count + 1, np.int64), np.empty(count + 1, np.float32)
    cdef int64_t* position = longs(positions)
    cdef float* value = floats(values)
    with nogil:
        count = 0
        for i in range(size):
            position[count], value[count] = i, weight[i]
            count += fabsf(weight[i]) >= least
    return positions[:-1], values[:-1]
