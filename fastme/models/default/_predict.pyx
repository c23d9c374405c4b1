"""Texts to scores in one pass (csrc/predict.h), and scores to answers."""

from libc.math cimport exp, fabs, log, log1p

from fastme.features._terms cimport fm_field, view_field
from fastme.features._weighting cimport fm_weighting, view_weighting
from fastme.text._scan cimport (
    Lexicon, Rules, Texts, fm_lexicon, fm_prefetch_text, fm_rules, fm_text, view_string,
)

include "../../_dispatch.pxi"

cdef extern from "predict.h" nogil:
    ctypedef struct fm_reader:
        const fm_lexicon* words
        const fm_lexicon* grams
        int shortest_gram
        int longest_gram
        fm_field field

    ctypedef struct fm_model:
        const fm_rules* rules
        const fm_reader* readers
        fm_weighting weighting
        const float* weights
        const float* bias
        const int64_t* offsets
        const int32_t* labels
        const float* fallback
        int64_t n_scores
        int64_t stride

    ctypedef struct fm_predictor:
        pass

    void fm_predictor_free(fm_predictor*)
    int64_t fm_predict "FM(fm_predict)"(
        fm_predictor*, const fm_model*, const fm_text* const*, int64_t, const float**)

# What to answer with.
cpdef enum:
    BEST, RANKED, SCORES, PROBABILITIES, LOG_PROBABILITIES

cdef enum:
    FEW_TEXTS = 64
    FEW_CHARACTERS = 32768


cdef class Answers:
    """The arrays that a prediction fills. BEST has `top` (n,) alone. RANKED has `top` and `values`
    (n, k); the others have `values` (n, n_classes); and all these have `known` (n,).
    Probabilities are the softmax of the scores or, for `independent` labels, each one's logistic."""

    cdef readonly cnp.ndarray top, values, known
    cdef int kind
    cdef bint independent
    cdef int64_t n_classes, k

    @staticmethod
    cdef Answers make(int kind, int64_t n_rows, int64_t n_classes, int64_t k,
                      bint independent):
        cdef Answers self = Answers.__new__(Answers)
        cdef cnp.npy_intp[2] shape = [n_rows, k if kind == RANKED else n_classes]
        self.kind, self.n_classes, self.k, self.independent = kind, n_classes, k, independent
        if kind <= RANKED:
            self.top = cnp.PyArray_EMPTY(1 if kind == BEST else 2, shape, cnp.NPY_INT32, 0)
        if kind != BEST:
            self.known = cnp.PyArray_EMPTY(1, shape, cnp.NPY_BOOL, 0)
            self.values = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
        return self

    cdef void write(self, int64_t row, const float* scores, int64_t n_scores,
                    bint known) noexcept nogil:
        cdef float[2] both = [0, scores[0]]
        cdef int64_t c, best = 0, n = self.n_classes
        if n_scores < n:
            scores = both
        cdef float highest = scores[0]
        for c in range(1, n):
            best = c if scores[c] > highest else best
            highest = max(scores[c], highest)
        if self.kind == BEST:
            (<int32_t*> self.top.data)[row] = best
            return
        (<uint8_t*> self.known.data)[row] = known
        cdef int64_t width = self.k if self.kind == RANKED else n
        cdef double* values = <double*> self.values.data + row * width
        cdef double total = 0, share
        if self.kind == RANKED:
            rank(scores, n, width, <int32_t*> self.top.data + row * width, values)
        else:
            for c in range(n):
                values[c] = scores[c]
        if self.kind == SCORES:
            return
        if self.independent:
            for c in range(width):
                share = exp(-fabs(values[c]))
                if self.kind == LOG_PROBABILITIES:
                    values[c] = min(values[c], 0) - log1p(share)
                else:
                    values[c] = (1 if values[c] > 0 else share) / (1 + share)
            return
        for c in range(n):
            share = exp(<double> scores[c] - highest)
            total += share
            if self.kind == PROBABILITIES:
                values[c] = share
        if self.kind == LOG_PROBABILITIES:
            total = log(total)
            for c in range(n):
                values[c] = (values[c] - highest) - total
        else:
            for c in range(width):
                values[c] = (exp(values[c] - highest) if self.kind == RANKED else values[c]) / total


cdef void rank(const float* scores, int64_t n, int64_t k, int32_t* top,
               double* values) noexcept nogil:
    """The k best classes and their scores, by insertion. Ties go to the lower class."""
    cdef int64_t c, at
    for c in range(n):
        at = min(c, k)
        while at and scores[c] > values[at - 1]:
            if at < k:
                top[at], values[at] = top[at - 1], values[at - 1]
            at -= 1
        if at < k:
            top[at], values[at] = c, scores[c]


cdef class Scratch:
    cdef fm_predictor state

    def __dealloc__(self):
        fm_predictor_free(&self.state)


cdef class Predictor:
    """A linear model laid out for C. It may be called from many threads."""

    cdef fm_model model
    cdef object owner, memory
    cdef list idle
    cdef int64_t n_classes
    cdef bint plain, independent

    def __init__(self, model, fields):
        cdef Rules rules = model.tokenizer.rules
        cdef Lexicon words, grams
        arrays = model.weights.arrays()
        self.owner = rules, fields, arrays, dict(vars(model))
        self.memory = np.empty(len(fields) * sizeof(fm_reader), np.uint8)
        cdef fm_reader* readers = <fm_reader*> octets(self.memory)
        for i, field in enumerate(fields):
            words, grams = field.terms.words, field.terms.grams
            shortest, longest = field.terms.gram_range or (0, 0)
            readers[i] = fm_reader(&words.table, &grams.table, shortest, longest, view_field(field))
        self.model = fm_model(
            &rules.rules, readers, view_weighting(model.weighting), floats(arrays["weights"]),
            floats(arrays["bias"]), longs(arrays.get("weight_offsets")),
            ints(arrays.get("weight_labels")), floats(model.fallback), len(model.fallback),
            len(arrays["bias"]),
        )
        self.n_classes = len(model.classes)
        self.plain = len(fields) == 1 and model.tokenizer.split is None
        self.independent = model.multilabel
        self.idle = []

    cdef int fill(self, const fm_text** fields, int64_t first, int64_t last, Answers answers,
                  bint release) except -1:
        cdef Scratch scratch = self.idle.pop() if self.idle else Scratch()
        if release:
            with nogil:
                self.answer(&scratch.state, fields, first, last, answers)
        else:
            self.answer(&scratch.state, fields, first, last, answers)
        self.idle.append(scratch)
        return 0

    cdef int answer(self, fm_predictor* scratch, const fm_text** fields, int64_t first,
                    int64_t last, Answers answers) except -1 nogil:
        cdef const float* scores = NULL
        cdef int64_t row, known
        for row in range(first, last):
            if row + 2 < last:
                fm_prefetch_text(fields[0] + row + 2)
            known = check(fm_predict(scratch, &self.model, fields, row, &scores))
            answers.write(row, scores, self.model.n_scores, known > 0)
        return 0

    def few(self, texts, int kind, int64_t k):
        """The answers for a short list of strings, with no set-up; None for any other input."""
        cdef fm_text[FEW_TEXTS] views
        cdef const fm_text* field = views
        cdef int64_t i, characters = 0
        if not self.plain or type(texts) is not list or len(<list> texts) > FEW_TEXTS:
            return None
        cdef tuple own = tuple(<list> texts)
        for i in range(len(own)):
            if not view_string(own[i], views + i):
                return None
            characters += views[i].length
        if characters > FEW_CHARACTERS:
            return None
        cdef Answers answers = Answers.make(kind, len(own), self.n_classes, k, self.independent)
        self.fill(&field, 0, len(own), answers, False)
        return answers

    def empty(self, int kind, int64_t n_rows, int64_t k):
        return Answers.make(kind, n_rows, self.n_classes, k, self.independent)

    def shard(self, fields, int64_t first, int64_t last, Answers answers):
        """Fills rows [first, last) of `answers` from a list of Texts."""
        memory = np.empty(len(fields), np.int64)
        cdef const fm_text** views = <const fm_text**> longs(memory)
        cdef Texts field
        for i, field in enumerate(fields):
            views[i] = field.texts
        self.fill(views, first, last, answers, True)
