#include "fold.h"

#include "simd.h"
#include "unicode_table.h"

/* A table entry: kind in bits 0-2, these flags, the combining class in bits 8-15, and above them
 * the place of its decomposition (a length, then code points), or 0 if it is its own. */
enum {
    KIND = 7,
    JOINS = 8,     /* may reorder or compose with what precedes it */
    CHANGES = 16,  /* folds to something else even when alone */
    COMPOSES = 32, /* is the second half of some composition */
};

/* Longer runs of marks are normalised piece by piece. */
#define CLUSTER 64
#define LONGEST_DECOMPOSITION 18
/* At most four bytes and two spaces a character. */
#define CLUSTER_BYTES (6 * (CLUSTER + LONGEST_DECOMPOSITION))

FM_INLINE uint32_t entry_of(uint32_t c) { return entries[block_of[c / BLOCK] * BLOCK + c % BLOCK]; }

FM_INLINE uint32_t combining_class(uint32_t c) { return entry_of(c) >> 8 & 0xFF; }

/* The character at *at, which moves past it. */
FM_INLINE uint32_t decode(const void *data, int64_t *at, int64_t length, int form) {
    if (form == FM_UCS4) return ((const uint32_t *)data)[(*at)++];
    if (form == FM_UCS2) return ((const uint16_t *)data)[(*at)++];
    const uint8_t *p = (const uint8_t *)data + (*at)++;
    if (form == FM_LATIN1 || p[0] < 0x80) return p[0];
    int more = 1 + (p[0] >= 0xE0) + (p[0] >= 0xF0);
    if (p[0] < 0xC2 || p[0] > 0xF4 || *at + more > length) return 0xFFFD;
    uint32_t c = p[0] & (0x3F >> more);
    for (int i = 1; i <= more; i++) {
        if ((p[i] & 0xC0) != 0x80) return 0xFFFD;
        c = c << 6 | (p[i] & 0x3F);
    }
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    if (c < least[more] || c > 0x10FFFF || c - 0xD800 < 0x800) return 0xFFFD;
    *at += more;
    return c;
}

typedef struct {
    uint8_t *bytes;
    int64_t length;
    int64_t after_isolated; /* the length just after the last character set between spaces */
    int merge_i;
} output;

enum { DOTLESS_I = 0x131, DOT_ABOVE = 0x307 };

FM_INLINE void emit(output *out, uint32_t c, uint32_t kind) {
    uint8_t *p = out->bytes + out->length;
    if (c < 0x80 || kind == FM_SPACE) {
        *p = c < 0x80 ? (uint8_t)c : ' ';
        out->length++;
        return;
    }
    if (out->merge_i && (c == DOTLESS_I || (c == DOT_ABOVE && out->length && p[-1] == 'i'))) {
        *p = 'i';
        out->length += c == DOTLESS_I;
        return;
    }
    int attaches = kind == FM_MARK && out->length == out->after_isolated;
    if (kind >= FM_PUNCTUATION) *p++ = ' ';
    p -= attaches;
    if (c < 0x800) {
        *p++ = (uint8_t)(0xC0 | c >> 6);
    } else {
        if (c < 0x10000) {
            *p++ = (uint8_t)(0xE0 | c >> 12);
        } else {
            *p++ = (uint8_t)(0xF0 | c >> 18);
            *p++ = 0x80 | (c >> 12 & 0x3F);
        }
        *p++ = 0x80 | (c >> 6 & 0x3F);
    }
    *p++ = 0x80 | (c & 0x3F);
    if (kind >= FM_PUNCTUATION || attaches) {
        *p++ = ' ';
        out->after_isolated = p - out->bytes;
    }
    out->length = p - out->bytes;
}

/* The canonical composition of two characters, or 0. */
static uint32_t compose(uint32_t first, uint32_t second) {
    if (first - 0x1100 < 19 && second - 0x1161 < 21)
        return 0xAC00 + ((first - 0x1100) * 21 + second - 0x1161) * 28;
    if (first - 0xAC00 < 11172 && (first - 0xAC00) % 28 == 0 && second - 0x11A8 < 27)
        return first + second - 0x11A7;
    size_t low = 0, high = sizeof compositions / (3 * sizeof *compositions);
    while (low < high) {
        size_t middle = (low + high) / 2;
        const uint32_t *row = compositions + 3 * middle;
        if (row[0] == first && row[1] == second) return row[2];
        if (row[0] < first || (row[0] == first && row[1] < second)) low = middle + 1;
        else high = middle;
    }
    return 0;
}

/* Appends the decomposition of c to the cluster, keeping marks in canonical order. */
static int decompose(uint32_t *cluster, int size, uint32_t c) {
    uint32_t place = entry_of(c) >> 16;
    const uint32_t *parts = place ? decompositions + place + 1 : &c;
    for (uint32_t i = 0; i < (place ? decompositions[place] : 1); i++) {
        uint32_t class = combining_class(parts[i]);
        int at = size++;
        for (; class && at && combining_class(cluster[at - 1]) > class; at--)
            cluster[at] = cluster[at - 1];
        cluster[at] = parts[i];
    }
    return size;
}

/* Canonical composition (Unicode Standard Annex 15) in place. Returns the new size. */
static int recompose(uint32_t *cluster, int size) {
    int kept = 0, starter = -1;
    for (int i = 0; i < size; i++) {
        uint32_t c = cluster[i], class = combining_class(c), both;
        if (starter >= 0 && entry_of(c) & COMPOSES &&
            (starter == kept - 1 || combining_class(cluster[kept - 1]) < class) &&
            (both = compose(cluster[starter], c))) {
            cluster[starter] = both;
            continue;
        }
        if (!class) starter = kept;
        cluster[kept++] = c;
    }
    return kept;
}

/* Copies one vector of code units as lower-case bytes. Returns how many lead that are ASCII. */
FM_INLINE int copy_ascii(uint8_t *to, const void *from, int form) {
    fm_bytes v;
    if (form == FM_UCS2 || form == FM_UCS4) {
        uint8_t narrow[FM_BYTES];
        for (int i = 0; i < FM_BYTES; i++) {
            if (form == FM_UCS2) narrow[i] = (uint8_t)FM_MIN(((const uint16_t *)from)[i], 255);
            else narrow[i] = (uint8_t)FM_MIN(((const uint32_t *)from)[i], 255);
        }
        v = fm_load_bytes(narrow);
    } else {
        v = fm_load_bytes(from);
    }
    v |= (fm_bytes)(v - 'A' < 26) & 0x20;
    memcpy(to, &v, sizeof v);
    return __builtin_ctzll(fm_top_bits(v) | 1ull << FM_BYTES);
}

FM_INLINE uint32_t unit_at(const void *data, int64_t at, int form) {
    return decode(data, &at, 0, form == FM_UTF8 ? FM_LATIN1 : form);
}

/* Copies the run of ASCII that starts at `at`, and returns its length. */
FM_INLINE int64_t copy_run(uint8_t *to, const void *data, int64_t at, int64_t length, int form) {
    const int width = form == FM_UTF8 ? 1 : form;
    const uint8_t *from = (const uint8_t *)data + at * width;
    int64_t done = 0, left = length - at;
    if (left >= FM_BYTES) {
        for (; done + FM_BYTES < left; done += FM_BYTES) {
            int n = copy_ascii(to + done, from + done * width, form);
            if (n < FM_BYTES) return done + n;
        }
        done = left - FM_BYTES; /* the last vector overlaps, so nothing is read past the end */
        return done + copy_ascii(to + done, from + done * width, form);
    }
    for (uint32_t c; done < left && (c = unit_at(from, done, form)) < 0x80; done++)
        to[done] = (uint8_t)(c - 'A' < 26 ? c + 0x20 : c);
    return done;
}

/* Copies characters that are folded already, by Annex 15's quick check, until a run of ASCII or
 * about CLUSTER of them. Returns 0, with *at at its start, on a cluster that may have to change. */
FM_INLINE int copy_folded(output *out, const void *data, int64_t *at, int64_t length, int form) {
    output before = *out;
    int64_t start = *at;
    for (uint32_t count = 0, last_class = 0, last = 0x80; *at < length; count++) {
        const int64_t here = *at;
        uint32_t c = decode(data, at, length, form);
        if (c - 'A' < 26) c += 0x20;
        const uint32_t entry = entry_of(c), class = entry >> 8 & 0xFF;
        if (FM_LIKELY(!(entry & JOINS))) {
            if ((c | last) < 0x80 || count >= CLUSTER) return *at = here, 1;
            before = *out;
            start = here;
        }
        if (entry & (CHANGES | COMPOSES) ||
            (entry & JOINS && (class < last_class || count >= CLUSTER)))
            return *out = before, *at = start, 0;
        emit(out, c, entry & KIND);
        last = c;
        last_class = class;
    }
    return 1;
}

/* Folds one character and those that join it. */
FM_INLINE void fold_cluster(output *out, const void *data, int64_t *at, int64_t length, int form) {
    uint32_t cluster[CLUSTER + LONGEST_DECOMPOSITION];
    int size = decompose(cluster, 0, decode(data, at, length, form));
    while (*at < length && size < CLUSTER) {
        int64_t after = *at;
        uint32_t next = decode(data, &after, length, form);
        if (!(entry_of(next) & JOINS)) break;
        size = decompose(cluster, size, next);
        *at = after;
    }
    size = recompose(cluster, size);
    for (int i = 0; i < size; i++) emit(out, cluster[i], entry_of(cluster[i]) & KIND);
}

FM_INLINE int64_t fold(const void *data, int64_t length, int form, int merge_i, fm_buffer *buffer) {
    output out = {NULL, 0, -1, merge_i};
    for (int64_t at = 0;;) {
        /* The rest as ASCII, what copy_folded writes, and a cluster after that. */
        size_t room = (size_t)(out.length + (length - at) + 2 * CLUSTER_BYTES + FM_SLACK);
        if (!(out.bytes = fm_reserve(buffer, room, (size_t)out.length))) return FM_NO_MEMORY;
        if (at == length) return out.length;
        if (unit_at(data, at, form) < 0x80) {
            int64_t run = copy_run(out.bytes + out.length, data, at, length, form);
            if (at + run == length) return out.length + run;
            at += run - 1; /* its last character may take a mark */
            out.length += run - 1;
        }
        if (!copy_folded(&out, data, &at, length, form))
            fold_cluster(&out, data, &at, length, form);
    }
}

int64_t FM(fm_fold)(const fm_text *text, int merge_i, fm_buffer *out) {
    switch (text->form) {
    case FM_LATIN1: return fold(text->data, text->length, FM_LATIN1, merge_i, out);
    case FM_UCS2: return fold(text->data, text->length, FM_UCS2, merge_i, out);
    case FM_UCS4: return fold(text->data, text->length, FM_UCS4, merge_i, out);
    default: return fold(text->data, text->length, FM_UTF8, merge_i, out);
    }
}

int FM(fm_first_kind)(const uint8_t *word, int64_t length) {
    int64_t at = 0;
    return length ? (int)(entry_of(decode(word, &at, length, FM_UTF8)) & KIND) : FM_SPACE;
}

const char *FM(fm_unicode_version)(void) { return UNICODE_VERSION; }
