/* From a text's bytes to its class scores in one pass, with no matrix in between. */
#ifndef FM_PREDICT_H
#define FM_PREDICT_H

#include "bag.h"
#include "scan.h"
#include "weigh.h"

typedef struct {
    const fm_lexicon *words, *grams;
    int shortest_gram, longest_gram; /* 0 without character n-grams */
    fm_field field;                  /* its tokens and word_ids are not used */
} fm_reader;

typedef struct {
    const fm_rules *rules;
    const fm_reader *readers; /* one a field */
    fm_weighting weighting;
    const float *weights, *bias; /* see linear.h */
    const int64_t *offsets;      /* or NULL. If given, the weights are sparse: term t has ... */
    const int32_t *labels;       /* ... weights[offsets[t]..offsets[t + 1]) for these classes */
    const float *fallback;       /* the scores of a row with no known term */
    int64_t n_scores, stride;    /* n_scores is 1 for two classes */
} fm_model;

/* One thread's scratch; zeroed, it is ready. */
typedef struct {
    fm_scanner scanner, cutter;
    fm_bag bag;
    fm_buffer columns, values, gram_ids, scores;
} fm_predictor;

/* Scores row `row` of the fields. Sets *scores to n_scores values, valid until the next call.
 * Returns the number of known terms. */
FM_DECLARE(int64_t, fm_predict, (fm_predictor *scratch, const fm_model *model,
                                 const fm_text *const *fields, int64_t row, const float **scores));

static inline void fm_predictor_free(fm_predictor *scratch) {
    fm_scanner_free(&scratch->scanner);
    fm_scanner_free(&scratch->cutter);
    fm_bag_free(&scratch->bag);
    free(scratch->columns.data);
    free(scratch->values.data);
    free(scratch->gram_ids.data);
    free(scratch->scores.data);
}

#endif
