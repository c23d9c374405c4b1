/* A sparse matrix by rows. Unlike CSR it may have gaps, so threads can fill it side by side. */
#ifndef FM_ROWS_H
#define FM_ROWS_H

#include "dispatch.h"

/* Row d is columns[starts[d]..ends[d]) with its values. Columns are in range, in any order. */
typedef struct {
    int64_t *starts, *ends;
    int32_t *columns;
    float *values;
} fm_rows;

/* Without `values`, only the columns. */
FM_INLINE void fm_prefetch_row(fm_rows rows, int64_t row) {
    int64_t end = FM_MIN(rows.ends[row], rows.starts[row] + 512);
    for (int64_t at = rows.starts[row] & ~15; at < end; at += 16) {
        __builtin_prefetch(rows.columns + at);
        if (rows.values) __builtin_prefetch(rows.values + at);
    }
}

/* For a loop over order[0..count) that is at i: fetches what later turns will read. */
FM_INLINE void fm_prefetch_rows(fm_rows rows, const int32_t *order, int64_t i, int64_t count) {
    if (i + 8 >= count) return;
    __builtin_prefetch(rows.starts + order[i + 8]);
    __builtin_prefetch(rows.ends + order[i + 8]);
    fm_prefetch_row(rows, order[i + 3]);
}

#endif
