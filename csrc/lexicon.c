#include "lexicon.h"

#include <sys/random.h>
#include <unistd.h>

#define INLINE_BYTES 11
#define LONG_WORD 0xFF000000u
#define FEW_BITS 8 /* the smallest table; its chains are short whatever the words */
#define BATCH 64 /* words hashed and prefetched before the first is looked up */

FM_INLINE uint64_t mix(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)(a ^ 0x2D358DCCAA6C78A5u) * (b ^ 0x9E3779B97F4A7C15u);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

FM_INLINE fm_slot key_of(const uint8_t *word, uint64_t length, uint64_t seed) {
    static const uint8_t ones[2 * INLINE_BYTES + 1] = {255, 255, 255, 255, 255, 255,
                                                       255, 255, 255, 255, 255};
    if (FM_LIKELY(length <= INLINE_BYTES)) {
        uint64_t head, head_mask;
        uint32_t tail, tail_mask;
        memcpy(&head, word, 8);
        memcpy(&tail, word + 8, 4);
        memcpy(&head_mask, ones + INLINE_BYTES - length, 8);
        memcpy(&tail_mask, ones + INLINE_BYTES - length + 8, 4);
        return (fm_slot){head & head_mask, (tail & tail_mask) | (uint32_t)(length + 1) << 24, 0};
    }
    uint64_t hash = length ^ seed;
    for (uint64_t at = 0; at + 8 < length; at += 8) hash = mix(hash ^ fm_head(word + at, 8), at);
    return (fm_slot){mix(hash ^ fm_head(word + length - 8, 8), length), LONG_WORD, 0};
}

FM_INLINE uint64_t hash_of(fm_slot key, uint64_t seed) {
    uint64_t head = key.head ^ key.head >> 29 ^ seed;
    return (head + key.tail * 0xD6E8FEB86659FD93u) * 0x9E3779B97F4A7C15u;
}

static int same_word(const fm_lexicon *lexicon, int32_t id, fm_spans words, int64_t i) {
    int64_t length;
    const uint8_t *word = fm_word(lexicon, id, &length);
    return length == words.ends[i] - words.starts[i] &&
           !memcmp(word, words.bytes + words.starts[i], (size_t)length);
}

int FM(fm_lexicon_reserve)(fm_lexicon *lexicon, int64_t count) {
    int bits = FM_MAX(lexicon->bits, FEW_BITS);
    while (3 * count > 1ll << bits) bits += bits < 16 ? 2 : 1;
    int64_t *offsets = fm_reserve(&lexicon->offsets, 8 * ((1ull << bits) / 3 + 2),
                                  lexicon->count ? 8 * ((size_t)lexicon->count + 1) : 0);
    fm_slot *slots = offsets && count < INT32_MAX ? fm_allocate_zeros(sizeof *slots << bits) : NULL;
    if (!slots) return FM_NO_MEMORY;
    offsets[0] = 0;
    uint64_t seed = 0;
    if (bits > FEW_BITS && getentropy(&seed, sizeof seed)) seed = (uintptr_t)slots;
    for (int is_long = 0; is_long < 2; is_long++) {
        for (int32_t id = 0; id < lexicon->count; id++) {
            int64_t length;
            const uint8_t *word = fm_word(lexicon, id, &length);
            if ((length > 4) != is_long) continue;
            fm_slot key = key_of(word, (uint64_t)length, seed);
            uint64_t at = hash_of(key, seed) >> (64 - bits);
            while (slots[at].tail) at = (at + 1) & ((1ull << bits) - 1);
            slots[at] = (fm_slot){key.head, key.tail, id};
        }
    }
    free(lexicon->slots);
    lexicon->slots = slots;
    lexicon->bits = bits;
    lexicon->seed = seed;
    return 0;
}

static int append(fm_lexicon *lexicon, const uint8_t *word, size_t length) {
    int64_t *offsets = lexicon->offsets.data;
    size_t used = (size_t)offsets[lexicon->count];
    uint8_t *bytes = fm_reserve(&lexicon->bytes, used + length + FM_OVERREAD, used);
    if (!bytes) return FM_NO_MEMORY;
    memcpy(bytes + used, word, length);
    offsets[++lexicon->count] = (int64_t)(used + length);
    return 0;
}

FM_INLINE int look_up(fm_lexicon *lexicon, fm_spans words, int32_t *ids, int add) {
    for (int64_t first = 0; first < words.count; first += BATCH) {
        int size = (int)FM_MIN(BATCH, words.count - first);
        int64_t most = (int64_t)lexicon->count + size;
        if (add && (!lexicon->slots || 3 * most > 1ll << lexicon->bits) &&
            FM(fm_lexicon_reserve)(lexicon, most))
            return FM_NO_MEMORY;
        fm_slot *slots = lexicon->slots, *end = slots + (1ull << lexicon->bits);
        const int shift = 64 - lexicon->bits;
        const uint64_t seed = lexicon->seed;
        fm_slot keys[BATCH], *homes[BATCH];
        for (int j = 0; j < size; j++) {
            uint32_t start = words.starts[first + j];
            fm_slot key = key_of(words.bytes + start, words.ends[first + j] - start, seed);
            keys[j].head = key.head;
            keys[j].tail = key.tail;
            __builtin_prefetch(homes[j] = slots + (hash_of(key, seed) >> shift));
        }
        for (int j = 0; j < size; j++) {
            const int64_t i = first + j;
            for (fm_slot *slot = homes[j];; slot = slot + 1 == end ? slots : slot + 1) {
                if (FM_LIKELY(!((slot->head ^ keys[j].head) | (slot->tail ^ keys[j].tail))) &&
                    (FM_LIKELY(slot->tail != LONG_WORD) ||
                     same_word(lexicon, slot->id, words, i))) {
                    ids[i] = slot->id;
                    break;
                }
                if (slot->tail) continue;
                ids[i] = add ? lexicon->count : FM_UNKNOWN;
                if (!add) break;
                if (append(lexicon, words.bytes + words.starts[i], words.ends[i] - words.starts[i]))
                    return FM_NO_MEMORY;
                *slot = (fm_slot){keys[j].head, keys[j].tail, ids[i]};
                break;
            }
        }
    }
    return 0;
}

void FM(fm_lexicon_find)(const fm_lexicon *lexicon, fm_spans words, int32_t *ids) {
    if (lexicon->slots) look_up((fm_lexicon *)lexicon, words, ids, 0);
    else for (int64_t i = 0; i < words.count; i++) ids[i] = FM_UNKNOWN;
}

int FM(fm_lexicon_add)(fm_lexicon *lexicon, fm_spans words, int32_t *ids) {
    return look_up(lexicon, words, ids, 1);
}

typedef struct {
    const uint8_t *bytes;
    int64_t length, id;
} tied_word;

static int compare_words(const void *left, const void *right) {
    const tied_word *a = left, *b = right;
    int order = memcmp(a->bytes, b->bytes, (size_t)FM_MIN(a->length, b->length));
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

int FM(fm_lexicon_sort_ties)(const fm_lexicon *lexicon, const uint64_t *heads, int64_t *order,
                             int64_t count) {
    fm_buffer buffer = {0};
    for (int64_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && heads[order[end]] == heads[order[first]];) end++;
        size_t size = (size_t)(end - first);
        if (size == 1) continue;
        tied_word *tied = fm_reserve(&buffer, size * sizeof *tied, 0);
        if (!tied) return free(buffer.data), FM_NO_MEMORY;
        for (size_t i = 0; i < size; i++) {
            tied[i].id = order[first + i];
            tied[i].bytes = fm_word(lexicon, tied[i].id, &tied[i].length);
        }
        qsort(tied, size, sizeof *tied, compare_words);
        for (size_t i = 0; i < size; i++) order[first + i] = tied[i].id;
    }
    free(buffer.data);
    return 0;
}
