/* Word n-grams. An n-gram is a pair (id of its first n - 1 words, id of its last word), so one
 * exact table of integer pairs serves every order. */
#ifndef FM_NGRAMS_H
#define FM_NGRAMS_H

#include "buffer.h"

#define FM_BUCKET_SIZE 5

/* One cache line, searched without a branch. */
typedef struct {
    int32_t prefixes[FM_BUCKET_SIZE], words[FM_BUCKET_SIZE];
    uint32_t ids[FM_BUCKET_SIZE]; /* id + 1; 0 where unused */
    uint16_t size, overflowed;    /* overflowed: the search goes on in the next bucket */
} fm_bucket;

typedef struct {
    fm_bucket *buckets; /* zeroed by the caller, with room for every pair; never moved */
    uint64_t n_buckets;
} fm_ngrams;

/* The token ids of a corpus: row d is ids[offsets[d]..offsets[d + 1]). */
typedef struct {
    const int32_t *ids;
    const int64_t *offsets;
} fm_tokens;

/* With edges, a text is read with this word before and after it. */
#define FM_EDGE 0

/* Adds distinct pairs, shape (count, 2), numbered from first_id. */
FM_DECLARE(void, fm_ngrams_insert,
           (fm_ngrams table, const int32_t *pairs, int64_t count, int32_t first_id));

/* ids[i] = the id of (prefixes[i], words[i]), or -1. `ids` may be `prefixes`. */
FM_DECLARE(void, fm_ngrams_find, (fm_ngrams table, const int32_t *prefixes, const int32_t *words,
                                  int64_t count, int32_t *ids));

/* Finding the distinct n-grams of one order is a counting sort by last word, which needs no
 * large hash table and no merging between threads. */
typedef struct {
    uint32_t next;     /* where this word's next entry goes */
    uint32_t last_row; /* 1 + the last row that wrote one */
} fm_cursor;

/* Step 1, on rows [first, last): files the prefix of each n-gram under its last word. An entry is
 * 2 * prefix + (1 if it is its row's first under that word). `table` holds the lower orders.
 * If `allowed` is given, only pairs of words marked in it count. */
FM_DECLARE(int, fm_ngrams_scatter,
           (fm_ngrams table, fm_tokens tokens, int64_t first, int64_t last, int order, int edges,
            const uint8_t *allowed, fm_cursor *cursors, uint32_t *entries));

/* Step 2, on words [first, last): writes each (prefix, word) found in at least `min_rows` rows,
 * and returns how many. Word w owns entries[bounds[w]..bounds[w + 1]); FM_NO_ENTRY is skipped. */
#define FM_NO_ENTRY UINT32_MAX
FM_DECLARE(int64_t, fm_ngrams_collect,
           (const uint32_t *entries, const int64_t *bounds, int64_t first, int64_t last,
            int64_t n_prefixes, uint32_t min_rows, int32_t *pairs));

/* Step 3: appends pairs, shape (count, 2), at next[prefix]++, which sorts them by prefix. */
FM_DECLARE(void, fm_ngrams_place,
           (const int32_t *pairs, int64_t count, int64_t *next, int32_t *sorted));

#endif
