/* Unicode normalisation: any text in, bytes that can be split by byte class alone out. */
#ifndef FM_FOLD_H
#define FM_FOLD_H

#include "buffer.h"

/* Texts are read where they lie: in an Arrow buffer, or in any of Python's string layouts.
 * FM_TOKENS holds UTF-8 tokens, each followed by the byte 0xFF. */
enum { FM_UTF8 = 0, FM_LATIN1 = 1, FM_UCS2 = 2, FM_TOKENS = 3, FM_UCS4 = 4, FM_MISSING = 5 };

typedef struct {
    const void *data;
    int32_t length; /* in code units, at most FM_LONGEST_TEXT */
    int32_t form;
} fm_text;

/* One code unit folds to at most 33 bytes, so positions in a folded text fit 32 bits. */
#define FM_LONGEST_TEXT 120000000

enum { FM_SPACE, FM_LETTER, FM_MARK, FM_PUNCTUATION, FM_UNSPACED };

/* Bytes past a folded text that may be read and written. */
#define FM_SLACK 128

/* Writes the text as UTF-8 after NFKC and case folding, and returns the length.
 * Invisible format characters vanish, curly quotes turn straight, and each byte of invalid UTF-8
 * or lone surrogate becomes U+FFFD. Outside ASCII, white space becomes ' ', and each punctuation
 * mark, symbol or letter of an unspaced script stands between spaces with its combining marks.
 * The capital of i is I in most languages, but in Turkish it is İ, and I is that of ı. With
 * `merge_i` all four become i, so that case never matters. */
FM_DECLARE(int64_t, fm_fold, (const fm_text *text, int merge_i, fm_buffer *out));

/* The kind of the first character of a UTF-8 word. */
FM_DECLARE(int, fm_first_kind, (const uint8_t *word, int64_t length));

FM_DECLARE(const char *, fm_unicode_version, (void));

#endif
