"""Scores rows with mixtures (csrc/mixture.h) and language models (csrc/language_model.h)."""

from fastme.features._terms cimport NgramTable, fm_ngrams, fm_tokens

include "../_dispatch.pxi"

cdef extern from "mixture.h" nogil:
    ctypedef struct fm_mixtures:
        int64_t n_classes, n_restarts, n_components, n_views
        const int64_t* views
        const double* log_floor
        const double* log_weights
        const double* log_shares
        const int64_t* offsets
        const int32_t* slots
        const float* lifts

    int fm_mixtures_score "FM(fm_mixtures_score)"(
        const fm_mixtures*, fm_rows, int64_t, int64_t, int64_t, double*)

cdef extern from "language_model.h" nogil:
    ctypedef struct fm_language_models:
        fm_ngrams ngrams
        int order
        int64_t n_classes
        const double* log_floor
        const double* root_backoffs
        const int64_t* offsets
        const int32_t* classes
        const float* values

    int fm_language_models_score "FM(fm_language_models_score)"(
        const fm_language_models*, fm_tokens, const int32_t*, int64_t, int64_t, double*)


def mixtures(model, rows, int64_t first_column, int64_t first, int64_t last, scores):
    n_classes, n_restarts, n_components, n_views = model.log_shares.shape
    cdef fm_mixtures view = fm_mixtures(
        n_classes, n_restarts, n_components, n_views, longs(model.views), doubles(model.log_floor),
        doubles(model.log_weights), doubles(model.log_shares), longs(model.offsets),
        ints(model.slots), floats(model.lifts))
    cdef fm_rows counts = view_rows(rows)
    cdef double* out = doubles(scores)
    with nogil:
        check(fm_mixtures_score(&view, counts, first_column, first, last, out))


def language_models(model, NgramTable table, corpus, word_ids, int64_t first, int64_t last, scores):
    cdef fm_language_models view = fm_language_models(
        table.table, model.terms.order, len(model.root_backoffs), doubles(model.log_floor),
        doubles(model.root_backoffs), longs(model.offsets), ints(model.classes),
        floats(model.values))
    cdef fm_tokens tokens = fm_tokens(ints(corpus.ids), longs(corpus.offsets))
    cdef const int32_t* word_id = ints(word_ids)
    cdef double* out = doubles(scores)
    with nogil:
        check(fm_language_models_score(&view, tokens, word_id, first, last, out))
