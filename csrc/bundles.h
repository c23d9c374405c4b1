/* A faster product for a matrix of ones with at most 65,536 columns (sliced ELLPACK).
 *
 * Bundle b holds lines FM_BUNDLE * b onwards, with their first entries interleaved as 16-bit
 * indices: as many as the shortest has. Their sums are independent and end together, so nothing
 * waits on an addition or a branch. The other entries, which are few where neighbouring lines have
 * like lengths, are read from the matrix itself. */
#ifndef FM_BUNDLES_H
#define FM_BUNDLES_H

#include "rows.h"

enum { FM_BUNDLE = 8 };

typedef struct {
    const int64_t *offsets; /* bundle b is indices[offsets[b]..offsets[b + 1]); NULL for none */
    uint16_t *indices;
    int64_t count;
} fm_bundles;

/* Fills the indices. */
FM_DECLARE(void, fm_bundle, (fm_rows lines, fm_bundles bundles));

/* out[i - first] = the sum of table[j] over the entries j of line i, for i in [first, last). */
FM_DECLARE(void, fm_bundled_sums, (fm_rows lines, fm_bundles bundles, int64_t first, int64_t last,
                                   const double *table, double *out));

#endif
