#include "scan.h"

#include "simd.h"

static int reserve_spans(fm_scanner *scanner, int64_t count) {
    size_t size = 4 * (size_t)count;
    scanner->spans = (fm_spans){scanner->bytes.data, fm_reserve(&scanner->starts, size, 0),
                                fm_reserve(&scanner->ends, size, 0), 0};
    return scanner->spans.starts && scanner->spans.ends ? 0 : FM_NO_MEMORY;
}

/* Appends the positions of the set bits. It writes in fixed groups, past the last if need be,
 * because a loop of the exact length would be mispredicted once per call. */
FM_INLINE uint32_t *append_bits(uint32_t *out, uint32_t base, uint64_t bits) {
    uint32_t *end = out + __builtin_popcountll(bits);
    int group = 16;
    do {
#pragma GCC unroll 16
        for (int i = 0; i < group; i++, bits &= bits - 1) {
#ifdef __BMI__
            uint32_t position = base + (uint32_t)_tzcnt_u64(bits);
#else
            uint32_t position = base + (uint32_t)__builtin_ctzll(bits | 1ull << 63);
#endif
            __asm__("" : "+r"(position)); /* scalar stores beat the compiler's vector */
            out[i] = position;
        }
        out += group;
    } while (out < end);
    return end;
}

static void split(fm_scanner *scanner, int64_t length) {
    uint8_t *bytes = scanner->bytes.data;
    uint32_t *starts = scanner->starts.data, *ends = scanner->ends.data;
    uint64_t word_before = 0, mark_before = 0;
    memset(bytes + length, ' ', 64);
    for (int64_t base = 0; base <= length; base += 64) {
        uint64_t word = 0, visible = 0;
        for (int at = 0; at < 64; at += FM_BYTES) {
            fm_bytes v = fm_load_bytes(bytes + base + at);
            fm_bytes in_word = v | (fm_bytes)((v - 'a' < 26) | (v - '0' < 10) | (v == '_'));
            word |= (uint64_t)fm_top_bits(in_word) << at;
            visible |= (uint64_t)fm_top_bits((fm_bytes)(v - '!' < 94)) << at;
        }
        uint64_t mark = visible & ~word, after_word = word << 1 | word_before;
        starts = append_bits(starts, (uint32_t)base, (word & ~after_word) | mark);
        ends = append_bits(ends, (uint32_t)base, (after_word & ~word) | mark << 1 | mark_before);
        word_before = word >> 63;
        mark_before = mark >> 63;
    }
    scanner->spans.count = starts - scanner->spans.starts;
}

static void split_tokens(fm_scanner *scanner, uint32_t length) {
    uint32_t *starts = scanner->starts.data, *ends = scanner->ends.data;
    for (uint32_t at = 0, start = 0; at < length; at++) {
        if (scanner->spans.bytes[at] != 0xFF) continue;
        starts[scanner->spans.count] = start;
        ends[scanner->spans.count] = at;
        scanner->spans.count += at > start;
        start = at + 1;
    }
}

/* Filters the tokens in place. Replacement words are appended after the `used` bytes. */
static int apply_rules(fm_scanner *scanner, const fm_rules *rules, int64_t used) {
    uint32_t *starts = scanner->starts.data, *ends = scanner->ends.data;
    int64_t kept = 0;
    for (int64_t i = 0; i < scanner->spans.count; i++) {
        const uint8_t *word = scanner->spans.bytes + starts[i], *replacement = NULL;
        int64_t length = ends[i] - starts[i];
        if (rules->drop_punctuation && FM(fm_first_kind)(word, length) == FM_PUNCTUATION) continue;
        int32_t source = FM_UNKNOWN, has_digit = 0;
        if (rules->sources) {
            fm_spans one = {scanner->spans.bytes, starts + i, ends + i, 1};
            FM(fm_lexicon_find)(rules->sources, one, &source);
        }
        for (int64_t at = 0; rules->numbers && at < length; at++)
            has_digit |= (uint8_t)(word[at] - '0') < 10;
        if (source != FM_UNKNOWN) {
            if (rules->target_of[source] < 0) continue;
            replacement = fm_word(rules->targets, rules->target_of[source], &length);
        } else if (has_digit) {
            if (rules->numbers == FM_DROP) continue;
            replacement = (const uint8_t *)"0";
            length = 1;
        }
        starts[kept] = starts[i];
        if (replacement) {
            size_t room = (size_t)(used + length + FM_SLACK);
            uint8_t *bytes = room >> 32 ? NULL : fm_reserve(&scanner->bytes, room, (size_t)used);
            if (!bytes) return FM_NO_MEMORY;
            memcpy(bytes + used, replacement, (size_t)length);
            scanner->spans.bytes = bytes;
            starts[kept] = (uint32_t)used;
            used += length;
        }
        ends[kept] = starts[kept] + (uint32_t)length;
        kept++;
    }
    scanner->spans.count = kept;
    return 0;
}

int FM(fm_scan)(fm_scanner *scanner, const fm_text *text, const fm_rules *rules) {
    int64_t length = text->length;
    if (text->form == FM_TOKENS) {
        if (!fm_reserve(&scanner->bytes, (size_t)length + FM_SLACK, 0)) return FM_NO_MEMORY;
        memcpy(scanner->bytes.data, text->data, (size_t)length);
    } else if ((length = FM(fm_fold)(text, rules->merge_i, &scanner->bytes)) < 0) {
        return FM_NO_MEMORY;
    }
    if (reserve_spans(scanner, length + 64)) return FM_NO_MEMORY;
    if (text->form == FM_TOKENS) split_tokens(scanner, (uint32_t)length);
    else split(scanner, length);
    if (!rules->drop_punctuation && !rules->numbers && !rules->sources) return 0;
    return apply_rules(scanner, rules, length);
}

int FM(fm_cut)(fm_scanner *scanner, const uint8_t *word, int64_t length, int shortest,
               int longest) {
    uint32_t size = (uint32_t)length + 2;
    uint8_t *bytes = fm_reserve(&scanner->bytes, size + FM_OVERREAD, 0);
    if (!bytes || reserve_spans(scanner, (int64_t)size * (longest - shortest + 1)))
        return FM_NO_MEMORY;
    bytes[0] = '<';
    memcpy(bytes + 1, word, (size_t)length);
    bytes[size - 1] = '>';
    bytes[size] = 0;
    uint32_t *starts = scanner->starts.data, *ends = scanner->ends.data;
    int64_t count = 0;
    for (uint32_t start = 0; start < size; start++) {
        if ((bytes[start] & 0xC0) == 0x80) continue;
        uint32_t end = start;
        for (int n = 1; n <= longest && end < size; n++) {
            while ((bytes[++end] & 0xC0) == 0x80) {}
            if (n < shortest) continue;
            starts[count] = start;
            ends[count++] = end;
        }
    }
    scanner->spans.count = count;
    return 0;
}
