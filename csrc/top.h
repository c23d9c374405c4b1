/* The k largest of a stream of positive scores. Ties go to the lower index. */
#ifndef FM_TOP_H
#define FM_TOP_H

#include <string.h>

#include "dispatch.h"

/* `keys` has room for 2k. No score below `floor` can be among the best, so callers skip those. */
typedef struct {
    uint64_t *keys;
    int64_t size, k;
    float floor;
} fm_top;

FM_INLINE int32_t fm_top_index(uint64_t key) { return (int32_t)~(uint32_t)key; }

FM_INLINE float fm_top_score(uint64_t key) {
    const uint32_t bits = (uint32_t)(key >> 32);
    float score;
    memcpy(&score, &bits, sizeof score);
    return score;
}

/* Leaves the best k, in no order: quickselect, with a partition that does not branch. */
static inline void fm_top_trim(fm_top *top) {
    if (top->size <= top->k) return;
    uint64_t *keys = top->keys;
    for (int64_t low = 0, high = top->size - 1; low < high;) {
        const int64_t middle = (low + high) / 2;
        const uint64_t pivot = keys[middle];
        keys[middle] = keys[high];
        int64_t above = low;
        for (int64_t i = low; i < high; i++) {
            const uint64_t key = keys[i];
            keys[i] = keys[above];
            keys[above] = key;
            above += key > pivot;
        }
        keys[high] = keys[above];
        keys[above] = pivot;
        if (above <= top->k - 1) low = above + 1;
        if (above >= top->k - 1) high = above - 1;
    }
    top->size = top->k;
    top->floor = fm_top_score(keys[top->k - 1]);
}

FM_INLINE void fm_top_add(fm_top *top, float score, int32_t index) {
    uint32_t bits;
    memcpy(&bits, &score, sizeof bits);
    top->keys[top->size] = (uint64_t)bits << 32 | ~(uint32_t)index;
    top->size += score >= top->floor;
    if (FM_UNLIKELY(top->size == 2 * top->k)) fm_top_trim(top);
}

/* Trims, and returns the sum of the scores kept. */
static inline double fm_top_finish(fm_top *top) {
    double sum = 0;
    fm_top_trim(top);
    for (int64_t i = 0; i < top->size; i++) sum += fm_top_score(top->keys[i]);
    return sum;
}

#endif
