/* A text as a bag: its distinct terms and how often each occurs. */
#ifndef FM_BAG_H
#define FM_BAG_H

#include "lexicon.h"
#include "ngrams.h"
#include "rows.h"

/* Terms are numbered words first, then word n-grams by order, then character n-grams. */
typedef struct {
    fm_ngrams ngrams;
    int order, edges, lead;
    int32_t first_gram;
} fm_terms;

typedef struct {
    int32_t id;
    uint32_t count; /* 0 in a free cell */
} fm_cell;

/* One thread's scratch; zeroed, it is ready. Terms are counted in a hash table sized for the text,
 * which stays in the first-level cache where an array over all terms would not. */
typedef struct {
    fm_buffer cells; /* all free between texts */
    fm_buffer used;  /* the `size` cells in use, in order of arrival */
    fm_buffer words, chain;
    int64_t size;
    int bits; /* the table has 2^bits cells */
} fm_bag;

static inline void fm_bag_free(fm_bag *bag) {
    free(bag->cells.data);
    free(bag->used.data);
    free(bag->words.data);
    free(bag->chain.data);
}

/* Starts a text. Write its `length` word ids to the place returned (NULL: no memory). */
static inline int32_t *fm_bag_open(fm_bag *bag, int64_t length) {
    int32_t *words = fm_reserve(&bag->words, 4 * ((size_t)length + 2), 0);
    bag->size = bag->bits = 0;
    if (!words) return NULL;
    words[0] = words[length + 1] = FM_EDGE;
    return words + 1;
}

/* Makes the table large enough for `size` distinct terms. */
FM_DECLARE(int, fm_bag_grow, (fm_bag *bag, int64_t size));

FM_INLINE uint32_t fm_bag_cell(const fm_cell *cells, int bits, int32_t id) {
    uint32_t at = (uint32_t)id * 0x9E3779B1u >> (32 - bits);
    for (;; at = (at + 1) & (UINT32_MAX >> (32 - bits))) {
        uint32_t other = (uint32_t)(cells[at].id ^ id) & -(uint32_t)(cells[at].count != 0);
        __asm__("" : "+r"(other)); /* one rare branch, where two would often be mispredicted */
        if (FM_LIKELY(!other)) break;
    }
    return at;
}

/* How often a term at this place in a text counts. With `lead`, the opening counts for more. */
FM_INLINE uint32_t fm_times(int lead, int64_t place) {
    return lead ? 1 + (place < 16) + (place < 32) + (place < 64) : 1;
}

/* Counts each term `times` times; FM_UNKNOWN counts like any other. */
FM_INLINE int fm_bag_add(fm_bag *bag, const int32_t *ids, int64_t count, uint32_t times) {
    for (int64_t first = 0; first < count; first += 256) {
        int64_t size = bag->size, last = FM_MIN(first + 256, count);
        if (4 * (size + last - first) > 1ll << bag->bits && FM(fm_bag_grow)(bag, size + 256))
            return FM_NO_MEMORY;
        fm_cell *cells = bag->cells.data;
        uint32_t *used = bag->used.data;
        const int bits = bag->bits;
        for (int64_t i = first; i < last; i++) {
            uint32_t at = fm_bag_cell(cells, bits, ids[i]), before = cells[at].count;
            cells[at] = (fm_cell){ids[i], before + times};
            used[size] = at;
            size += !before;
        }
        bag->size = size;
    }
    return 0;
}

/* Moves the known terms and their counts out, and returns how many. The outputs need room for
 * bag->size entries. */
FM_INLINE int64_t fm_bag_empty(fm_bag *bag, int32_t first_column, int32_t *columns, float *values) {
    const uint32_t *used = bag->used.data;
    fm_cell *cells = bag->cells.data;
    int64_t count = 0;
    for (int64_t i = 0, size = bag->size; i < size; i++) {
        fm_cell cell = cells[used[i]];
        cells[used[i]].count = 0;
        columns[count] = first_column + cell.id;
        values[count] = (float)(int32_t)cell.count;
        count += cell.id != FM_UNKNOWN;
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

FM_INLINE int fm_bag_add_grams(fm_bag *bag, const fm_field *field, int32_t word, int64_t place) {
    const int64_t *range = field->gram_offsets + word;
    return fm_bag_add(bag, field->gram_ids + range[0], range[1] - range[0],
                      fm_times(field->terms.lead, place));
}

/* Writes the term counts of rows [first, last) to `out`, packed from position `at`. Fields follow
 * each other within a row. unknown[row * n_fields + field] is the number of unknown words. */
FM_DECLARE(int, fm_count_rows, (fm_bag *bag, const fm_field *fields, int n_fields, int64_t first,
                                int64_t last, int64_t at, fm_rows out, int32_t *unknown));

#endif
