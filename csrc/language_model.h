/* Scoring with the n-gram models of every class in one pass (fastme/generative/language_model.py).
 *
 * log P(w | h) = log P(w | h without its oldest word) + backoff(h) + gain(h w), where the last two
 * are 0 for what a class has not seen. So each n-gram of a text is looked up once, for all. */
#ifndef FM_LANGUAGE_MODEL_H
#define FM_LANGUAGE_MODEL_H

#include "ngrams.h"

typedef struct {
    fm_ngrams ngrams;
    int order;
    int64_t n_classes;
    const double *log_floor;     /* one a word: the distribution that all classes back off to */
    const double *root_backoffs; /* one a class: of the empty history */
    const int64_t *offsets;      /* n-gram g has the entries offsets[g]..offsets[g + 1) */
    const int32_t *classes;      /* one an entry */
    const float *values;         /* two an entry: gain, backoff */
} fm_language_models;

/* Adds log P(row | class) to scores[row][class]: the known words and the end mark, or nothing for
 * an empty row. word_ids translates the tokens; a negative id is an unknown word. */
FM_DECLARE(int, fm_language_models_score,
           (const fm_language_models *model, fm_tokens tokens, const int32_t *word_ids,
            int64_t first, int64_t last, double *scores));

#endif
