/* libFuzzer target: folds, splits, numbers and cuts any bytes, read in any text layout.
 * Besides the sanitizers' checks, the result must keep the promises of the headers. */
#include <assert.h>

#include "scan.h"

static int is_word(const fm_lexicon *lexicon, int32_t id, fm_spans spans, int64_t i) {
    int64_t length;
    const uint8_t *word = fm_word(lexicon, id, &length);
    return length == spans.ends[i] - spans.starts[i] &&
           !memcmp(word, spans.bytes + spans.starts[i], (size_t)length);
}

static void add_and_find(fm_lexicon *lexicon, fm_spans spans) {
    int32_t *added = malloc(4 * spans.count), *found = malloc(4 * spans.count);
    assert(!FM(fm_lexicon_add)(lexicon, spans, added));
    FM(fm_lexicon_find)(lexicon, spans, found);
    for (int64_t i = 0; i < spans.count; i++) {
        assert(spans.starts[i] < spans.ends[i]);
        assert(added[i] == found[i] && is_word(lexicon, added[i], spans, i));
    }
    free(added);
    free(found);
}

/* The SIMD variants write the same bytes, and those are whole UTF-8 characters. */
static void check_fold(const fm_text *text) {
    fm_buffer base = {0}, own = {0};
    int64_t length = fm_fold_base(text, 1, &base);
    assert(length == FM(fm_fold)(text, 1, &own) && length <= 33 * (int64_t)text->length);
    assert(!memcmp(base.data, own.data, (size_t)length));
    const uint8_t *bytes = own.data;
    for (int64_t at = 0; at < length;) {
        int size = bytes[at] < 0x80 ? 1 : __builtin_clz(~((uint32_t)bytes[at] << 24));
        assert(at + size <= length && size <= 4 && (bytes[at] & 0xC0) != 0x80);
        for (at++; --size; at++) assert((bytes[at] & 0xC0) == 0x80);
    }
    free(base.data);
    free(own.data);
}

/* data[0] picks the layout, data[1] the rules and data[2] the n-gram sizes. The rest is the text. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 3) return 0;
    int form = data[0] % FM_MISSING, width = form == FM_UCS2 || form == FM_UCS4 ? form : 1;
    size_t length = (size - 3) / width;
    void *copy = memcpy(malloc(length * width), data + 3, length * width);
    for (size_t i = 0; form == FM_UCS4 && i < length; i++) ((uint32_t *)copy)[i] %= 0x110000;
    fm_text text = {copy, (int32_t)length, form};
    if (form != FM_TOKENS) check_fold(&text);

    fm_scanner scanner = {0}, cutter = {0};
    fm_lexicon words = {0}, rewritten = {0}, grams = {0};
    assert(!FM(fm_scan)(&scanner, &text, &(fm_rules){0}));
    add_and_find(&words, scanner.spans);

    int32_t *target_of = malloc(4 * words.count);
    for (int32_t i = 0; i < words.count; i++) target_of[i] = i % 3 ? words.count - 1 - i : -1;
    fm_rules rules = {data[1] & 1, data[1] / 4 % 3, data[1] & 2 ? &words : NULL, target_of, &words,
                      data[1] >> 7};
    assert(!FM(fm_scan)(&scanner, &text, &rules));
    add_and_find(&rewritten, scanner.spans);

    int shortest = 1 + data[2] % 16, longest = shortest + data[2] / 16 % 3;
    for (int32_t i = 0; i < FM_MIN(words.count, 4); i++) {
        int64_t bytes;
        const uint8_t *word = fm_word(&words, i, &bytes);
        assert(!FM(fm_cut)(&cutter, word, bytes, shortest, longest));
        add_and_find(&grams, cutter.spans);
    }

    fm_scanner_free(&scanner);
    fm_scanner_free(&cutter);
    fm_lexicon_free(&words);
    fm_lexicon_free(&rewritten);
    fm_lexicon_free(&grams);
    free(target_of);
    free(copy);
    return 0;
}
