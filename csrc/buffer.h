/* Growable scratch memory. A zeroed fm_buffer is empty; release it with free(buffer.data). */
#ifndef FM_BUFFER_H
#define FM_BUFFER_H

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "dispatch.h"

typedef struct {
    void *data;
    size_t capacity;
} fm_buffer;

/* Uninitialised and aligned to a cache line. Large blocks ask for huge pages: tables are read at
 * random, and faulting them in 4 KB at a time costs more than filling them. */
static inline void *fm_allocate(size_t size) {
    const size_t huge_page = 2 << 20;
    void *data;
    if (posix_memalign(&data, size >= huge_page ? huge_page : 64, size ? size : 1)) return NULL;
#ifdef MADV_HUGEPAGE
    if (size >= huge_page) madvise(data, size, MADV_HUGEPAGE);
#endif
    return data;
}

static inline void *fm_allocate_zeros(size_t size) {
    void *data = fm_allocate(size);
    return data ? memset(data, 0, size) : NULL;
}

/* glibc keeps freed blocks of up to 32 MB for each thread that used them. */
static inline void fm_trim_heap(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

/* Spare room would hide a short overrun from AddressSanitizer. */
#ifdef FM_EXACT_BUFFERS
#define FM_SPARE 1
#else
#define FM_SPARE 256
#endif

/* Makes room for `size` bytes and preserves the first `keep`. Returns the data, or NULL. */
static inline void *fm_reserve(fm_buffer *buffer, size_t size, size_t keep) {
    if (FM_LIKELY(size < buffer->capacity)) return buffer->data;
    size_t capacity = FM_MAX(size + FM_SPARE, 2 * buffer->capacity);
    void *data = fm_allocate(capacity);
    if (!data) return NULL;
    if (keep) memcpy(data, buffer->data, keep);
    free(buffer->data);
    *buffer = (fm_buffer){data, capacity};
    return data;
}

#endif
