#include "bag.h"

int64_t FM(fm_bag_fill)(fm_bag *bag, const fm_terms *terms, int64_t length) {
    const int32_t *words = (int32_t *)bag->words.data + 1;
    int32_t *chain = fm_reserve(&bag->chain, 4 * ((size_t)length + 2), 0);
    if (!chain || !fm_bag_add(bag, words, length)) return FM_NO_MEMORY;
    int64_t unknown = bag->tally[0], size = length ? length + 2 * terms->edges : 0;
    words -= terms->edges;
    for (int n = 1; n < terms->order && n < size; n++) {
        FM(fm_ngrams_find)(terms->ngrams, n == 1 ? words : chain, words + n, size - n, chain);
        if (!fm_bag_add(bag, chain, size - n)) return FM_NO_MEMORY;
    }
    return unknown;
}

int FM(fm_count_rows)(fm_bag *bag, const fm_field *fields, int n_fields, int64_t first,
                      int64_t last, int64_t at, fm_rows out, int32_t *unknown) {
    for (int64_t row = first; row < last; row++) {
        out.starts[row] = at;
        for (const fm_field *field = fields; field < fields + n_fields; field++) {
            const int32_t *tokens = field->tokens.ids + field->tokens.offsets[row];
            int64_t length = field->tokens.offsets[row + 1] - field->tokens.offsets[row];
            int32_t *words = fm_bag_open(bag, length);
            if (!words) return FM_NO_MEMORY;
            for (int64_t i = 0; i < length; i++) words[i] = field->word_ids[tokens[i]];
            int64_t n_unknown = FM(fm_bag_fill)(bag, &field->terms, length);
            if (n_unknown < 0) return FM_NO_MEMORY;
            unknown[row * n_fields + (field - fields)] = (int32_t)n_unknown;
            for (int64_t i = 0; field->gram_offsets && i < length; i++)
                if (!fm_bag_add_grams(bag, field, tokens[i])) return FM_NO_MEMORY;
            at += fm_bag_empty(bag, field->first_column, out.columns + at, out.values + at);
        }
        out.ends[row] = at;
    }
    return 0;
}
