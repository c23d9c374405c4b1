/* Fingerprints and MinHash sketches of rows; fastme/data/relatives.py describes their use. */
#ifndef FM_RELATIVES_H
#define FM_RELATIVES_H

#include "dispatch.h"

#define FM_BINS 16 /* of a sketch: half for bigrams, then half for trigrams */
#define FM_KEYS 4
#define FM_EMPTY_BIN UINT32_MAX
#define FM_LEAST_MATCHES 2
#define FM_MATCHES_A_MISS 3
#define FM_VERY_RARE 6 /* rows with a value */
#define FM_VERY_RARE_MATCHES 4

/* Row d has the words ids[offsets[d]] to ids[offsets[d + 1] - 1]. A word's hash ends in two bits for
 * its kind. Mixes all hashes into prints[d], and the plain words' into skeletons[d] (all again, if
 * there are no more of those than of numbers). Lowers each bin of sketches[d] (unless NULL) to the
 * least hash of a phrase of plain words that falls in it. A long row skips the hashes that are too
 * large to be likely minima. */
enum { FM_SYMBOL, FM_PLAIN_WORD, FM_NUMBER };
FM_DECLARE(void, fm_sign_rows,
           (const uint64_t *hashes, const int32_t *ids, const int64_t *offsets, int64_t first,
            int64_t last, uint64_t *prints, uint64_t *skeletons, uint32_t *sketches));

/* Counts the values of these rows in `counts` ([FM_BINS][cells], zeroed; cells is a power of two)
 * up to `common`, at most 255. Sets the low FM_BINS bits of masks[row] to the bins whose values are
 * not common, and the next to those that are very rare. Lists in
 * `found` the rows that share enough such values to have a near-copy, with the FM_KEYS rarest of
 * each in `keys`, and returns their number. */
FM_DECLARE(int64_t, fm_rare_keys,
           (const uint32_t *sketches, const int32_t *rows, int64_t n_rows, int common,
            uint8_t *counts, int64_t cells, int32_t *masks, int32_t *found, uint64_t *keys));

/* For each pair of rows, whether the rare phrases of one lie mostly in the other, or both have
 * several very rare ones. A bin that is lower in one row shows a phrase that the other lacks. */
FM_DECLARE(void, fm_alike,
           (const uint32_t *sketches, const int32_t *masks, const int32_t *left,
            const int32_t *right, int64_t n_pairs, uint8_t *alike));

#endif
