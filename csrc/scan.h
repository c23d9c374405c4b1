/* Text to tokens, and a word to its character n-grams. */
#ifndef FM_SCAN_H
#define FM_SCAN_H

#include "fold.h"
#include "lexicon.h"

enum { FM_KEEP, FM_DROP, FM_MASK };

/* What happens to tokens after splitting. A zeroed fm_rules keeps them all. */
typedef struct {
    int drop_punctuation;
    int numbers;                /* words that hold an ASCII digit; FM_MASK makes them "0" */
    const fm_lexicon *sources;  /* or NULL. Word i here becomes ... */
    const int32_t *target_of;   /* ... word target_of[i] of `targets`, or nothing if negative */
    const fm_lexicon *targets;
    int merge_i; /* for fm_fold */
} fm_rules;

/* One thread's scratch. `spans` holds the latest result. */
typedef struct {
    fm_buffer bytes, starts, ends;
    fm_spans spans;
} fm_scanner;

/* A token is a run of letters, marks, digits and '_', or one other visible character. */
FM_DECLARE(int, fm_scan, (fm_scanner *scanner, const fm_text *text, const fm_rules *rules));

/* Every run of `shortest` to `longest` characters in "<word>". */
FM_DECLARE(int, fm_cut,
           (fm_scanner *scanner, const uint8_t *word, int64_t length, int shortest, int longest));

static inline void fm_prefetch_text(const fm_text *text) {
    for (int at = 0; at < 256; at += 64) __builtin_prefetch((void *)((uintptr_t)text->data + at));
}

static inline void fm_scanner_free(fm_scanner *scanner) {
    free(scanner->bytes.data);
    free(scanner->starts.data);
    free(scanner->ends.data);
}

#endif
