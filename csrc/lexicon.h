/* An exact set of byte strings, numbered in order of arrival. */
#ifndef FM_LEXICON_H
#define FM_LEXICON_H

#include "buffer.h"

/* A word of up to 11 bytes lies whole in its slot, so finding it touches one cache line. A longer
 * one keeps its hash there and is compared byte by byte. */
typedef struct {
    uint64_t head;
    uint32_t tail; /* 0 in an empty slot */
    int32_t id;
} fm_slot;

/* A zeroed fm_lexicon is empty. Word i is bytes[offsets[i]..offsets[i + 1]). A list of words
 * with no slots can be read; fm_lexicon_reserve makes it ready for searching. */
typedef struct {
    fm_slot *slots;
    int bits; /* there are 2^bits slots, at most a third of them used */
    int32_t count;
    uint64_t seed; /* random, so that no text can be written to collide; no id depends on it */
    fm_buffer bytes, offsets;
} fm_lexicon;

/* Words lying in a buffer that may be read FM_OVERREAD bytes past any of them. */
typedef struct {
    const uint8_t *bytes;
    const uint32_t *starts, *ends;
    int64_t count;
} fm_spans;

#define FM_OVERREAD 16
#define FM_UNKNOWN (-1)

/* Writes each word's id. `find` gives FM_UNKNOWN for a new word and may run on many threads. */
FM_DECLARE(void, fm_lexicon_find, (const fm_lexicon *lexicon, fm_spans words, int32_t *ids));
FM_DECLARE(int, fm_lexicon_add, (fm_lexicon *lexicon, fm_spans words, int32_t *ids));

/* Makes room for `count` words in all, and moves short words to the front of their probe chains:
 * they are the frequent ones. */
FM_DECLARE(int, fm_lexicon_reserve, (fm_lexicon *lexicon, int64_t count));

/* Finishes sorting by bytes: `order` is already sorted by the words' first eight bytes, `heads`. */
FM_DECLARE(int, fm_lexicon_sort_ties,
           (const fm_lexicon *lexicon, const uint64_t *heads, int64_t *order, int64_t count));

static inline const uint8_t *fm_word(const fm_lexicon *lexicon, int64_t id, int64_t *length) {
    const int64_t *offsets = lexicon->offsets.data;
    *length = offsets[id + 1] - offsets[id];
    return (const uint8_t *)lexicon->bytes.data + offsets[id];
}

/* The first `length` bytes at p, or the first eight. */
static inline uint64_t fm_head(const uint8_t *p, uint64_t length) {
    uint64_t head;
    memcpy(&head, p, sizeof head);
    return length < 8 ? head & ((1ull << 8 * length) - 1) : head;
}

static inline void fm_lexicon_free(fm_lexicon *lexicon) {
    free(lexicon->slots);
    free(lexicon->bytes.data);
    free(lexicon->offsets.data);
}

#endif
