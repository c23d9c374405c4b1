#include "language_model.h"

#define AHEAD 8 /* n-grams between the steps of fetching their entries */

/* grams[i] starts at words[i] and has n words; 2 * AHEAD more may be read. */
FM_INLINE void add_order(const fm_language_models *m, const int32_t *words, const int32_t *grams,
                         int64_t size, int n, double *restrict scores) {
    const int64_t count = size - n + 1, *offsets = m->offsets;
    const int32_t *classes = m->classes;
    const float *values = m->values;
    for (int64_t i = 0; i < FM_MIN(2 * AHEAD, count); i++)
        __builtin_prefetch(offsets + FM_MAX(grams[i], 0));
    for (int64_t i = -AHEAD; i < count; i++) {
        __builtin_prefetch(offsets + FM_MAX(grams[i + 2 * AHEAD], 0));
        const int64_t ahead = offsets[FM_MAX(grams[i + AHEAD], 0)];
        __builtin_prefetch(classes + ahead);
        __builtin_prefetch(values + 2 * ahead);
        if (i < 0 || grams[i] < 0) continue;
        const double predicted = i + n > 1, history = i + n < size && words[i + n] >= 0;
        for (int64_t j = offsets[grams[i]], end = offsets[grams[i] + 1]; j < end; j++)
            scores[classes[j]] += predicted * values[2 * j] + history * values[2 * j + 1];
    }
}

int FM(fm_language_models_score)(const fm_language_models *m, fm_tokens tokens,
                                 const int32_t *word_ids, int64_t first, int64_t last,
                                 double *scores) {
    fm_buffer buffer = {0};
    for (int64_t row = first; row < last; row++) {
        const int64_t length = tokens.offsets[row + 1] - tokens.offsets[row], size = length + 2;
        if (!length) continue;
        int32_t *words = fm_reserve(&buffer, 8 * (size_t)(size + AHEAD), 0);
        if (!words) return free(buffer.data), FM_NO_MEMORY;
        int32_t *grams = words + size;
        double *own = scores + row * m->n_classes, shared = m->log_floor[FM_EDGE], n_scored = 1;
        words[0] = words[size - 1] = FM_EDGE;
        for (int64_t i = 0; i < length; i++) {
            const int32_t word = words[i + 1] = word_ids[tokens.ids[tokens.offsets[row] + i]];
            if (word < 0) continue;
            shared += m->log_floor[word];
            n_scored++;
        }
        for (int64_t c = 0; c < m->n_classes; c++)
            own[c] += shared + n_scored * m->root_backoffs[c];
        memcpy(grams, words, 4 * (size_t)size);
        memset(grams + size, 0, 4 * 2 * AHEAD);
        for (int n = 1; n <= FM_MIN(m->order, size); n++) {
            if (n > 1) FM(fm_ngrams_find)(m->ngrams, grams, words + n - 1, size - n + 1, grams);
            add_order(m, words, grams, size, n, own);
        }
    }
    free(buffer.data);
    return 0;
}
