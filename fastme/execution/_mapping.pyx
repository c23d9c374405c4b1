"""Maps a file and holds no descriptor. Python's mmap keeps one before 3.13, and many threads with
a shard's files each would pass the usual limit of 1,024."""

from cpython.buffer cimport PyBuffer_FillInfo
from cpython.exc cimport PyErr_SetFromErrnoWithFilenameObject
from posix.mman cimport MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, mmap, munmap


cdef class Mapping:
    """A buffer of an open file's first `size` bytes. Changes to it stay in this process."""

    cdef void* data
    cdef Py_ssize_t size

    def __init__(self, file, Py_ssize_t size):
        cdef void* data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file.fileno(), 0)
        if data == MAP_FAILED:
            PyErr_SetFromErrnoWithFilenameObject(OSError, file.name)
        self.data, self.size = data, size

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.data, self.size, 0, flags)

    def __dealloc__(self):
        if self.data:
            with nogil:
                munmap(self.data, self.size)
