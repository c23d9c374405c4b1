#include "bag.h"

int FM(fm_bag_grow)(fm_bag *bag, int64_t size) {
    int bits = 12;
    while (4 * size > 1ll << bits) bits++;
    fm_cell *cells = bag->cells.data, *saved = NULL;
    uint32_t *used = fm_reserve(&bag->used, (size_t)1 << bits, 4 * (size_t)bag->size);
    if (!used || bits > 32 || (bag->size && !(saved = malloc(sizeof *saved * (size_t)bag->size))))
        return FM_NO_MEMORY;
    for (int64_t i = 0; i < bag->size; i++) {
        saved[i] = cells[used[i]];
        cells[used[i]].count = 0;
    }
    if (bag->cells.capacity <= sizeof *cells << bits) {
        if (!(cells = fm_reserve(&bag->cells, sizeof *cells << bits, 0)))
            return free(saved), FM_NO_MEMORY;
        memset(cells, 0, bag->cells.capacity);
    }
    for (int64_t i = 0; i < bag->size; i++) {
        used[i] = fm_bag_cell(cells, bits, saved[i].id);
        cells[used[i]] = saved[i];
    }
    free(saved);
    bag->bits = bits;
    return 0;
}

/* Counts terms that follow each other from the start of the text. */
static int add_sequence(fm_bag *bag, const int32_t *ids, int64_t count, int lead) {
    int64_t at = 0;
    for (; at < count && fm_times(lead, at) > 1; at += 16)
        if (fm_bag_add(bag, ids + at, FM_MIN(16, count - at), fm_times(lead, at)))
            return FM_NO_MEMORY;
    return at < count ? fm_bag_add(bag, ids + at, count - at, 1) : 0;
}

int64_t FM(fm_bag_fill)(fm_bag *bag, const fm_terms *terms, int64_t length) {
    const int32_t *words = (int32_t *)bag->words.data + 1;
    int32_t *chain = fm_reserve(&bag->chain, 4 * ((size_t)length + 2), 0);
    if (!chain || add_sequence(bag, words, length, terms->lead)) return FM_NO_MEMORY;
    if (!length) return 0;
    int32_t unknown = 0;
    for (int64_t i = 0; i < length; i++) unknown += words[i] == FM_UNKNOWN;
    int64_t size = length + 2 * terms->edges;
    words -= terms->edges;
    for (int n = 1; n < terms->order && n < size; n++) {
        FM(fm_ngrams_find)(terms->ngrams, n == 1 ? words : chain, words + n, size - n, chain);
        if (add_sequence(bag, chain, size - n, terms->lead)) return FM_NO_MEMORY;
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
                if (fm_bag_add_grams(bag, field, tokens[i], i)) return FM_NO_MEMORY;
            at += fm_bag_empty(bag, field->first_column, out.columns + at, out.values + at);
        }
        out.ends[row] = at;
    }
    return 0;
}
