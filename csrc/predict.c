#include "predict.h"

#include "linear.h"

/* Counts each word's character n-grams: a known word's are listed, a new word is cut now. */
static int add_grams(fm_predictor *scratch, const fm_reader *reader, const int32_t *words) {
    const fm_spans spans = scratch->scanner.spans;
    for (int64_t i = 0; i < spans.count; i++) {
        if (words[i] != FM_UNKNOWN) {
            if (fm_bag_add_grams(&scratch->bag, &reader->field, words[i], i)) return FM_NO_MEMORY;
            continue;
        }
        if (FM(fm_cut)(&scratch->cutter, spans.bytes + spans.starts[i],
                       spans.ends[i] - spans.starts[i], reader->shortest_gram,
                       reader->longest_gram))
            return FM_NO_MEMORY;
        int64_t count = scratch->cutter.spans.count;
        int32_t *ids = fm_reserve(&scratch->gram_ids, 4 * (size_t)count, 0);
        if (!ids) return FM_NO_MEMORY;
        FM(fm_lexicon_find)(reader->grams, scratch->cutter.spans, ids);
        for (int64_t j = 0; j < count; j++)
            ids[j] += ids[j] < 0 ? 0 : reader->field.terms.first_gram;
        if (fm_bag_add(&scratch->bag, ids, count, fm_times(reader->field.terms.lead, i)))
            return FM_NO_MEMORY;
    }
    return 0;
}

static void add_sparse_scores(const fm_model *model, const int32_t *columns, const float *values,
                              int64_t count, float *restrict scores) {
    for (int64_t i = 0; i < count; i++) {
        __builtin_prefetch(model->weights + model->offsets[columns[i]]);
        __builtin_prefetch(model->labels + model->offsets[columns[i]]);
    }
    for (int64_t i = 0; i < count; i++) {
        const int64_t start = model->offsets[columns[i]];
        const int64_t size = model->offsets[columns[i] + 1] - start;
        const float *weights = model->weights + start, value = values[i];
        const int32_t *labels = model->labels + start;
        if (size == model->n_scores) /* labels rise, so a full row has them all in order */
            for (int64_t k = 0; k < size; k++) scores[k] += value * weights[k];
        else
            for (int64_t k = 0; k < size; k++) scores[labels[k]] += value * weights[k];
    }
}

int64_t FM(fm_predict)(fm_predictor *scratch, const fm_model *model, const fm_text *const *fields,
                       int64_t row, const float **out) {
    fm_bag *bag = &scratch->bag;
    const int64_t stride = model->stride;
    float *scores = fm_reserve(&scratch->scores, 4 * (size_t)stride, 0);
    if (!scores) return FM_NO_MEMORY;
    memcpy(scores, model->bias, 4 * (size_t)stride);
    int64_t known = 0;
    for (int f = 0; f < model->weighting.n_fields; f++) {
        const fm_reader *reader = model->readers + f;
        if (FM(fm_scan)(&scratch->scanner, fields[f] + row, model->rules)) return FM_NO_MEMORY;
        int32_t *words = fm_bag_open(bag, scratch->scanner.spans.count);
        if (!words) return FM_NO_MEMORY;
        FM(fm_lexicon_find)(reader->words, scratch->scanner.spans, words);
        int64_t unknown = FM(fm_bag_fill)(bag, &reader->field.terms, scratch->scanner.spans.count);
        if (unknown < 0 || (reader->longest_gram && add_grams(scratch, reader, words)))
            return FM_NO_MEMORY;
        float *values = fm_reserve(&scratch->values, 4 * (size_t)bag->size, 0);
        int32_t *columns = fm_reserve(&scratch->columns, 4 * (size_t)bag->size, 0);
        if (!values || !columns) return FM_NO_MEMORY;
        int64_t count = fm_bag_empty(bag, reader->field.first_column, columns, values);
        for (int64_t i = 0; i < FM_MIN(count, 1024); i++) {
            __builtin_prefetch(model->weighting.scales + columns[i]);
            if (model->offsets) __builtin_prefetch(model->offsets + columns[i]);
            else __builtin_prefetch(model->weights + columns[i] * stride);
        }
        FM(fm_weigh)(&model->weighting, columns, values, count, unknown);
        if (model->offsets) add_sparse_scores(model, columns, values, count, scores);
        else FM(fm_add_scores)(model->weights, stride, columns, values, count, scores);
        known += count;
    }
    *out = known ? scores : model->fallback;
    return known;
}
