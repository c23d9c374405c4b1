/* A text as a bag: its distinct terms and how often each occurs. */
#ifndef FM_BAG_H
#define FM_BAG_H

#include "lexicon.h"
#include "ngrams.h"
#include "rows.h"

/* Terms are numbered words first, then word n-grams by order, then character n-grams. */
typedef struct {
    fm_ngrams ngrams;
    int order, edges;
    int32_t first_gram, n_terms;
} fm_terms;

/* One thread's scratch. Between texts, `tally` is all zero. */
typedef struct {
    uint32_t *tally; /* tally[id + 1] counts term id; tally[0] counts unknown ones */
    fm_buffer words, chain, distinct;
    int64_t size; /* of `distinct`, which may list FM_UNKNOWN */
} fm_bag;

static inline int fm_bag_init(fm_bag *bag, int64_t n_terms) {
    bag->tally = fm_allocate_zeros(4 * ((size_t)n_terms + 1));
    return bag->tally ? 0 : FM_NO_MEMORY;
}

static inline void fm_bag_free(fm_bag *bag) {
    free(bag->tally);
    free(bag->words.data);
    free(bag->chain.data);
    free(bag->distinct.data);
}

/* Starts a text. The caller writes its `length` word ids to the place returned (NULL: no memory). */
static inline int32_t *fm_bag_open(fm_bag *bag, int64_t length) {
    int32_t *words = fm_reserve(&bag->words, 4 * ((size_t)length + 2), 0);
    bag->size = 0;
    if (!words) return NULL;
    words[0] = words[length + 1] = FM_EDGE;
    return words + 1;
}

/* Counts terms. Returns the list of distinct ones (NULL: no memory). */
FM_INLINE int32_t *fm_bag_add(fm_bag *bag, const int32_t *ids, int64_t count) {
    int64_t size = bag->size;
    int32_t *distinct = fm_reserve(&bag->distinct, 4 * (size_t)(size + count + 1), 4 * (size_t)size);
    uint32_t *tally = bag->tally + 1;
    for (int64_t i = 0; distinct && i < count; i++) {
        distinct[size] = ids[i];
        size += !tally[ids[i]]++;
    }
    bag->size = size;
    return distinct;
}

/* Moves the known terms and their counts out, and returns how many. The outputs need room for
 * bag->size entries; `columns` may be the bag's own list. */
FM_INLINE int64_t fm_bag_empty(fm_bag *bag, int32_t first_column, int32_t *columns, float *values) {
    const int32_t *distinct = bag->distinct.data;
    uint32_t *tally = bag->tally + 1;
    int64_t count = 0;
    for (int64_t i = 0, size = bag->size; i < size; i++) {
        int32_t id = distinct[i];
        columns[count] = first_column + id;
        values[count] = (float)tally[id];
        tally[id] = 0;
        count += id != FM_UNKNOWN;
    }
    return count;
}

/* Counts the open text's words and word n-grams. Returns how many of the words are unknown. */
FM_DECLARE(int64_t, fm_bag_fill, (fm_bag *bag, const fm_terms *terms, int64_t length));

/* One field of a corpus. Its tokens index its own word list, which these arrays translate. */
typedef struct {
    fm_terms terms;
    fm_tokens tokens;
    const int32_t *word_ids;     /* the term id of each word, or FM_UNKNOWN */
    const int64_t *gram_offsets; /* or NULL. Word w has the character n-grams ... */
    const int32_t *gram_ids;     /* ... gram_ids[gram_offsets[w]..gram_offsets[w + 1]) */
    int32_t first_column;
} fm_field;

FM_INLINE int32_t *fm_bag_add_grams(fm_bag *bag, const fm_field *field, int32_t word) {
    const int64_t *range = field->gram_offsets + word;
    return fm_bag_add(bag, field->gram_ids + range[0], range[1] - range[0]);
}

/* Writes the term counts of rows [first, last) to `out`, packed from position `at`. Fields follow
 * each other within a row. unknown[row * n_fields + field] is the number of unknown words. */
FM_DECLARE(int, fm_count_rows, (fm_bag *bag, const fm_field *fields, int n_fields, int64_t first,
                                int64_t last, int64_t at, fm_rows out, int32_t *unknown));

#endif
