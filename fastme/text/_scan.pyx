"""Texts as C sees them, exact word lists, and the scan from one to the other."""

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND
from libc.stdlib cimport free
from libc.string cimport memcpy

include "../_dispatch.pxi"

from fastme import pickles
from fastme.arrays import cuts_up

cdef extern from *:
    uint64_t __builtin_bswap64(uint64_t) nogil
    void __builtin_prefetch(const void*) nogil

UNICODE_VERSION = fm_unicode_version().decode()
LONGEST_TEXT = FM_LONGEST_TEXT
cdef enum:
    ROW_COST = 16  # what a row costs beyond its length, when work is divided


cdef bint view_string(object string, fm_text* text) except -1:
    """Points at a str where it lies. False if it is no str, or too long."""
    if not isinstance(string, str) or PyUnicode_GET_LENGTH(string) > FM_LONGEST_TEXT:
        return False
    text[0] = fm_text(PyUnicode_DATA(string), PyUnicode_GET_LENGTH(string), PyUnicode_KIND(string))
    return True


cdef class Texts:
    """One column of texts, left where they lie. `offsets` is the running cost of scanning them."""

    def __init__(self, Py_ssize_t count, owner):
        self.memory = np.empty(count * sizeof(fm_text), np.uint8)
        self.texts = <fm_text*> octets(self.memory)
        self.offsets = np.zeros(count + 1, np.int64)
        self.owner = owner

    def __len__(self):
        return len(self.offsets) - 1

    def take(self, rows):
        """These rows (an integer array), in this order."""
        cdef Texts taken = Texts(len(rows), self)
        shape = -1, sizeof(fm_text)
        taken.memory.reshape(shape)[:] = self.memory.reshape(shape)[rows]
        np.cumsum(self.offsets[1:][rows] - self.offsets[rows], out=taken.offsets[1:])
        return taken

    @staticmethod
    def from_list(list rows, bint tokens, other):
        """Takes ownership of `rows`. Bytes are UTF-8 or, under `tokens`, FM_TOKENS.

        `other(index, row)` raises for any other row, or returns to have it count as missing.
        """
        cdef Texts self = Texts(len(rows), rows)
        cdef int64_t* offsets = longs(self.offsets)
        cdef Py_ssize_t i, count = len(rows)
        for i in range(count):
            if i + 16 < count:
                __builtin_prefetch(<void*> rows[i + 16])
            row = rows[i]
            if view_string(row, self.texts + i):
                pass
            elif isinstance(row, bytes) and len(row) <= FM_LONGEST_TEXT:
                self.texts[i] = fm_text(
                    <const char*> row, len(row), FM_TOKENS if tokens else FM_UTF8)
            else:
                other(i, row)
                self.texts[i] = fm_text(NULL, 0, FM_MISSING)
            offsets[i + 1] = offsets[i] + self.texts[i].length + ROW_COST
        return self

    @staticmethod
    def from_addresses(addresses, lengths, owner):
        """UTF-8 texts in memory that `owner` keeps alive."""
        cdef Texts self = Texts(len(lengths), owner)
        cdef int64_t* offsets = longs(self.offsets)
        cdef const int64_t* address_of = longs(addresses)
        cdef const int64_t* length_of = longs(lengths)
        cdef Py_ssize_t i
        for i in range(len(lengths)):
            self.texts[i] = fm_text(<void*> address_of[i], length_of[i], FM_UTF8)
            offsets[i + 1] = offsets[i] + length_of[i] + ROW_COST
        return self


cdef check_word_bytes(int64_t size):
    if size >> 32:
        raise ValueError("the distinct words take more than 4 GB, which is the limit")


cdef class Lexicon:
    """Distinct byte strings, numbered in order of arrival."""

    def __init__(self, data=None, offsets=None):
        """From `arrays()`, which may be a stranger's."""
        check(fm_lexicon_reserve(&self.table, 0 if data is None else len(offsets)))
        if data is None:
            return
        if offsets.dtype != np.int64 or offsets.ndim != 1 or not len(offsets):
            raise ValueError("a word list has no row of int64 offsets")
        if not cuts_up(offsets, len(data)):
            raise ValueError("the offsets of a word list are out of order")
        check_word_bytes(len(data))
        padded = np.concatenate([data, np.zeros(FM_OVERREAD, np.uint8)])
        self.ids_of(octets(padded), offsets, True)
        if len(self) != len(offsets) - 1:
            raise ValueError("a word list repeats a word")
        check(fm_lexicon_reserve(&self.table, 0))

    def __dealloc__(self):
        fm_lexicon_free(&self.table)

    def __len__(self):
        return self.table.count

    def __reduce__(self):
        return pickles.restore, (pickles.VERSION, "Lexicon", *self.arrays())

    @staticmethod
    def of(words):
        """From distinct strings."""
        encoded = [word.encode() for word in words]
        offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        return Lexicon(np.frombuffer(b"".join(encoded), np.uint8), offsets)

    @staticmethod
    def listed(data, offsets):
        """From `arrays()` of our own. Its hash table is made only if it is searched."""
        cdef Lexicon self = Lexicon.__new__(Lexicon)
        self.make_room(offsets)
        if len(data):
            memcpy(self.table.bytes.data, octets(data), len(data))
        return self

    cdef make_room(self, offsets):
        if not (
            fm_reserve(&self.table.offsets, offsets.nbytes, 0)
            and fm_reserve(&self.table.bytes, offsets[-1] + FM_OVERREAD, 0)
        ):
            raise MemoryError()
        memcpy(self.table.offsets.data, longs(offsets), offsets.nbytes)
        self.table.count = len(offsets) - 1

    def index(self):
        """Makes the hash table, which C must not search without. The GIL guards it meanwhile."""
        if not self.table.slots:
            check(fm_lexicon_reserve(&self.table, self.table.count + 64))

    def arrays(self):
        """All the bytes (uint8), and where each word starts (int64, one more than the words)."""
        offsets = np.empty(len(self) + 1, np.int64)
        memcpy(longs(offsets), self.table.offsets.data, offsets.nbytes)
        data = np.empty(offsets[-1], np.uint8)
        if len(data):
            memcpy(octets(data), self.table.bytes.data, len(data))
        return data, offsets

    def words(self):
        cdef int64_t i, length = 0
        cdef const char* word
        words = []
        for i in range(self.table.count):
            word = <const char*> fm_word(&self.table, i, &length)
            words.append(word[:length].decode("utf-8", "replace"))
        return words

    cdef ids_of(self, const uint8_t* data, offsets, bint add):
        check_word_bytes(offsets[-1])
        self.index()
        narrow, ids = offsets.astype(np.uint32), np.empty(len(offsets) - 1, np.int32)
        cdef uint32_t* bounds = <uint32_t*> address(narrow, cnp.NPY_UINT32)
        cdef fm_spans spans = fm_spans(data, bounds, bounds + 1, len(ids))
        cdef int32_t* out = ints(ids)
        with nogil:
            if add:
                check(fm_lexicon_add(&self.table, spans, out))
            else:
                fm_lexicon_find(&self.table, spans, out)
        return ids

    def find(self, Lexicon other, bint add=False):
        """The id here of each word of `other`: -1 for a new one, unless it is added."""
        return self.ids_of(<uint8_t*> other.table.bytes.data, other.arrays()[1], add)

    def take(self, ids):
        """A lexicon of these distinct words (int64), in this order."""
        cdef Lexicon taken = Lexicon.__new__(Lexicon)
        cdef const int64_t* chosen = longs(ids)
        cdef int64_t i, length = 0, count = len(ids)
        cdef const uint8_t* word
        offsets = np.zeros(count + 1, np.int64)
        np.cumsum(np.diff(self.arrays()[1])[ids], out=offsets[1:])
        taken.make_room(offsets)
        cdef uint8_t* out = <uint8_t*> taken.table.bytes.data
        with nogil:
            for i in range(count):
                word = fm_word(&self.table, chosen[i], &length)
                memcpy(out, word, length)
                out += length
        return taken

    def byte_order(self):
        """The ids (int64) that list the words sorted by their bytes."""
        heads = np.empty(len(self), np.uint64)
        cdef uint64_t* head = <uint64_t*> address(heads, cnp.NPY_UINT64)
        cdef int64_t i, length = 0
        cdef const uint8_t* word
        for i in range(self.table.count):
            word = fm_word(&self.table, i, &length)
            head[i] = __builtin_bswap64(fm_head(word, length))
        order = np.argsort(heads).astype(np.int64, copy=False)
        check(fm_lexicon_sort_ties(&self.table, head, longs(order), len(order)))
        return order

    def unspaced(self):
        """1 (uint8) for each word that is a character of a script written without spaces."""
        flags = np.empty(len(self), np.uint8)
        cdef uint8_t* flag = octets(flags)
        cdef int64_t i, length = 0
        cdef const uint8_t* word
        for i in range(self.table.count):
            word = fm_word(&self.table, i, &length)
            flag[i] = fm_first_kind(word, length) == FM_UNSPACED
        return flags

    def cut(self, Lexicon grams, int shortest, int longest, bint add):
        """The character n-grams of every word as ids in `grams`: offsets (int64), ids (int32)."""
        offsets = np.zeros(len(self) + 1, np.int64)
        cdef int64_t* offset = longs(offsets)
        cdef Scanner scratch = Scanner(0)
        grams.index()
        cdef int64_t i, length = 0
        cdef const uint8_t* word
        with nogil:
            for i in range(self.table.count):
                word = fm_word(&self.table, i, &length)
                if length:
                    check(fm_cut(&scratch.scanner, word, length, shortest, longest))
                    scratch.append(&grams.table, add)
                offset[i + 1] = scratch.size
        ids = np.empty(scratch.size, np.int32)
        memcpy(ints(ids), scratch.ids.data, ids.nbytes)
        return offsets, ids


cdef class Rules:
    """csrc/scan.h's fm_rules."""

    def __init__(self, bint drop_punctuation, int numbers, Lexicon sources, target_of,
                 Lexicon targets, bint merge_i):
        self.owner = sources, target_of, targets
        self.rules = fm_rules(
            drop_punctuation, numbers, NULL, ints(target_of), &targets.table, merge_i)
        if len(sources):
            self.rules.sources = &sources.table


cdef class Scanner:
    """One thread's share of a corpus: the words it has met, and its tokens as their ids."""

    cdef readonly Lexicon lexicon
    cdef fm_scanner scanner
    cdef fm_buffer ids
    cdef int64_t size

    def __init__(self, int64_t expected_tokens):
        self.lexicon = Lexicon()
        check(fm_lexicon_reserve(&self.lexicon.table, min(expected_tokens // 32, 40_000)))
        if not fm_reserve(&self.ids, 4 * expected_tokens, 0):
            raise MemoryError()

    def __dealloc__(self):
        fm_scanner_free(&self.scanner)
        free(self.ids.data)

    cdef int append(self, fm_lexicon* lexicon, bint add) except -1 nogil:
        cdef fm_spans spans = self.scanner.spans
        cdef int32_t* ids = <int32_t*> fm_reserve(
            &self.ids, 4 * (self.size + spans.count), 4 * self.size)
        if not ids:
            raise MemoryError()
        if add:
            check(fm_lexicon_add(lexicon, spans, ids + self.size))
        else:
            fm_lexicon_find(lexicon, spans, ids + self.size)
        self.size += spans.count
        return 0

    def scan(self, Texts texts, Rules rules, int64_t first, int64_t last, lengths):
        """Appends the tokens of rows [first, last) and sets their lengths. Returns their place."""
        cdef int64_t row, place = self.size
        cdef int64_t* length = longs(lengths)
        with nogil:
            for row in range(first, last):
                if row + 2 < last:
                    fm_prefetch_text(texts.texts + row + 2)
                check(fm_scan(&self.scanner, texts.texts + row, &rules.rules))
                self.append(&self.lexicon.table, True)
                length[row] = self.scanner.spans.count
        return place

    def renumber(self, int64_t place, new_ids, out):
        """Fills `out` with the tokens from `place` on, each replaced by its entry in `new_ids`."""
        look_up(<int32_t*> self.ids.data + place, ints(new_ids), ints(out), len(out))


def take_rows(corpus, rows, out, present):
    """Copies the tokens of these rows (int64) to `out`, and sets present[word] (uint8) for each."""
    cdef const int32_t* ids = ints(corpus.ids)
    cdef const int64_t* offsets = longs(corpus.offsets)
    cdef const int64_t* row = longs(rows)
    cdef int32_t* target = ints(out)
    cdef uint8_t* seen = octets(present)
    cdef int64_t i, at, count = len(rows)
    with nogil:
        for i in range(count):
            for at in range(offsets[row[i]], offsets[row[i] + 1]):
                target[0], seen[ids[at]] = ids[at], 1
                target += 1


def translate(ids, new_ids, out):
    """out = new_ids[ids], all int32."""
    look_up(ints(ids), ints(new_ids), ints(out), len(out))


cdef void look_up(const int32_t* old, const int32_t* new_id, int32_t* out, int64_t count) noexcept:
    cdef int64_t i
    with nogil:
        for i in range(count):
            out[i] = new_id[old[i]]
