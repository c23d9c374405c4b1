#include "relatives.h"

#include <string.h>

#include "simd.h"

#define EACH_BIN(bin) for (int bin = 0; bin < FM_BINS; bin++)
#define ODD 0x9E3779B97F4A7C15ULL
#define MIXER 0xD6E8FEB86659FD93ULL
#define AHEAD 8          /* rows or pairs whose memory is asked for early */
#define USUAL_PHRASES 48 /* of each length, that a long row considers */
#define STRETCH 256      /* words */
#define VECTORS (FM_BINS / FM_LANES)
#define UNRANKED 1e9f
#define FLOATS(ints) __builtin_convertvector(ints, fm_floats)

FM_INLINE uint64_t turned(uint64_t value) { return value << 23 | value >> 41; }

FM_INLINE void lower(uint32_t *bins, const uint64_t *phrases, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        uint32_t *bin = bins + (phrases[i] >> 28) % (FM_BINS / 2), value = phrases[i] >> 32;
        *bin = value < *bin ? value : *bin;
    }
}

FM_INLINE uint64_t finished(uint64_t mixed) { return (mixed ^ mixed >> 32) * ODD; }

void FM(fm_sign_rows)(const uint64_t *hashes, const int32_t *ids, const int64_t *offsets,
                      int64_t first, int64_t last, uint64_t *prints, uint64_t *skeletons,
                      uint32_t *sketches) {
    uint64_t plain[STRETCH], bigrams[STRETCH], trigrams[STRETCH];
    for (int64_t row = first; row < last; row++) {
        const int32_t *words = ids + offsets[row];
        const int64_t length = offsets[row + 1] - offsets[row];
        const uint64_t limit =
            length > USUAL_PHRASES ? UINT64_MAX / (uint64_t)length * USUAL_PHRASES : UINT64_MAX;
        uint64_t all = (uint64_t)length + 1, skeleton = 1, word = 0, bigram = 0, numbers = 0;
        int64_t n_plain = 0;
        for (int64_t at = 0; at < length;) {
            int64_t count = 0, i = 0, n_bigrams = 0, n_trigrams = 0;
            for (int64_t end = FM_MIN(at + STRETCH, length); at < end; at++) {
                const uint64_t hash = plain[count] = hashes[words[at]];
                all = turned(all) * 5 + hash;
                count += hash & FM_PLAIN_WORD, numbers += hash & FM_NUMBER;
            }
            for (; i < count && (n_plain + i < 2 || !sketches); i++) {
                bigram = bigrams[0] = (turned(word) ^ plain[i]) * MIXER;
                skeleton = turned(skeleton) + bigram, word = plain[i];
                n_bigrams = n_plain + i == 1 && bigram < limit;
            }
            for (; i < count; i++) {
                const uint64_t trigram = turned(bigram) + plain[i];
                bigram = (turned(word) ^ plain[i]) * MIXER;
                skeleton = turned(skeleton) + bigram, word = plain[i];
                bigrams[n_bigrams] = bigram, n_bigrams += bigram < limit;
                trigrams[n_trigrams] = trigram, n_trigrams += trigram < limit;
            }
            n_plain += count;
            if (!sketches) continue;
            lower(sketches + row * FM_BINS, bigrams, n_bigrams);
            lower(sketches + row * FM_BINS + FM_BINS / 2, trigrams, n_trigrams);
        }
        if (n_plain <= (int64_t)(numbers / FM_NUMBER) && length) skeleton = all;
        prints[row] = finished(turned(prints[row]) + all);
        skeletons[row] = finished(turned(skeletons[row]) + skeleton);
    }
}

int64_t FM(fm_rare_keys)(const uint32_t *sketches, const int32_t *rows, int64_t n_rows, int common,
                         uint8_t *counts, int64_t cells, int32_t *masks, int32_t *found,
                         uint64_t *keys) {
#define CELL(values, bin) (counts + (bin) * cells + ((values)[bin] & (cells - 1)))
#define SKETCH(i) (sketches + (int64_t)rows[(i) < n_rows ? (i) : 0] * FM_BINS)
    const int cached = cells <= 1 << 16;
    for (int64_t i = 0; i < n_rows; i++) {
        const uint32_t *own = SKETCH(i), *soon = SKETCH(i + AHEAD);
        if (!cached) EACH_BIN(bin) __builtin_prefetch(CELL(soon, bin), 1);
        EACH_BIN(bin) {
            uint8_t *cell = CELL(own, bin);
            *cell += (*cell < common) & (own[bin] != FM_EMPTY_BIN);
        }
    }
    int64_t n_found = 0;
    for (int64_t i = 0; i < n_rows; i++) {
        const uint32_t *own = SKETCH(i), *soon = SKETCH(i + AHEAD);
        if (!cached) EACH_BIN(bin) __builtin_prefetch(CELL(soon, bin));
        /* A rank is a count, a value's first bits and a bin. Very rare values go by value alone: the
         * least are likeliest to stay when text is added, while the rarest are those that did not. */
        fm_floats ranks[VECTORS], rare = {0}, very_rare = {0}, n_shared = {0};
        for (int v = 0; v < VECTORS; v++) {
            fm_ints seen, values, bins;
            for (int lane = 0, bin = v * FM_LANES; lane < FM_LANES; lane++, bin++)
                seen[lane] = *CELL(own, bin), bins[lane] = bin;
            memcpy(&values, own + v * FM_LANES, sizeof values);
            const fm_ints is_rare = (seen < common) & (values != -1), shared = is_rare & (seen > 1);
            rare += FLOATS(is_rare & 1 << bins), n_shared += FLOATS(shared & 1);
            very_rare += FLOATS(is_rare & (seen <= FM_VERY_RARE) & 1 << bins);
            const fm_ints rank = (seen & (seen > FM_VERY_RARE)) << 16 | (values >> 16 & 0xFFF0) | bins;
            ranks[v] = fm_select(shared, FLOATS(rank), fm_splat(UNRANKED));
        }
        masks[rows[i]] = (int32_t)((uint32_t)fm_sum_lanes(very_rare)[0] << FM_BINS |
                                   (uint32_t)fm_sum_lanes(rare)[0]);
        if (fm_sum_lanes(n_shared)[0] < FM_LEAST_MATCHES) continue;
        for (int key = 0, bin = 0; key < FM_KEYS; key++) {
            fm_floats best = ranks[0];
            for (int v = 1; v < VECTORS; v++) best = fm_min(best, ranks[v]);
            best = -fm_max_lanes(-best);
            bin = best[0] < UNRANKED ? (int)best[0] % FM_BINS : bin; /* or the last is repeated */
            for (int v = 0; v < VECTORS; v++)
                ranks[v] = fm_select(ranks[v] == best, fm_splat(UNRANKED), ranks[v]);
            keys[n_found * FM_KEYS + key] = ((uint64_t)own[bin] * FM_BINS + (uint64_t)bin + 1) * ODD;
        }
        found[n_found++] = rows[i];
    }
    return n_found;
}

void FM(fm_alike)(const uint32_t *sketches, const int32_t *masks, const int32_t *left,
                  const int32_t *right, int64_t n_pairs, uint8_t *alike) {
    for (int64_t i = 0; i < n_pairs; i++) {
        const int64_t soon = left[i + AHEAD < n_pairs ? i + AHEAD : i];
        __builtin_prefetch(sketches + soon * FM_BINS), __builtin_prefetch(masks + soon);
        const uint32_t *a = sketches + (int64_t)left[i] * FM_BINS;
        const uint32_t *b = sketches + (int64_t)right[i] * FM_BINS;
        int equal = 0, matches = 0, very_rare = 0, only_a = 0, only_b = 0;
        EACH_BIN(bin) equal += (a[bin] == b[bin]) & (a[bin] != FM_EMPTY_BIN);
        if (equal >= FM_LEAST_MATCHES) EACH_BIN(bin) {
                matches += (a[bin] == b[bin]) & masks[left[i]] >> bin;
                very_rare += (a[bin] == b[bin]) & masks[left[i]] >> (FM_BINS + bin);
                only_a += (a[bin] < b[bin]) & masks[left[i]] >> bin;
                only_b += (a[bin] > b[bin]) & masks[right[i]] >> bin;
            }
        const int misses = only_a < only_b ? only_a : only_b;
        alike[i] = very_rare >= FM_VERY_RARE_MATCHES ||
                   (matches >= FM_LEAST_MATCHES && matches >= FM_MATCHES_A_MISS * misses);
    }
}
