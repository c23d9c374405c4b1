/* Greedy maximal marginal relevance (Zhang, Wang and Wang 2016, equations 9 to 12): each round
 * picks the term t with the highest lambda * ECE(t) - (1 - lambda) * max over picks s of ECE(t, s).
 *
 * The penalty only grows, so an old score is an upper bound. Only the term on top of a heap is
 * brought up to date, and only against the picks made since it was last there. */
#ifndef FM_MMR_H
#define FM_MMR_H

#include "rows.h"

/* Candidates are numbered in the order that breaks ties. */
typedef struct {
    double score, penalty;
    int32_t number, rounds_seen;
} fm_candidate;

/* A term's overlap with one pick; all zero between terms. */
typedef struct {
    double sum; /* of n_c ln(n_c / P(c)) */
    int32_t in_class, in_all;
} fm_overlap;

typedef struct {
    fm_rows postings;         /* the rising rows of each term; rows are sorted by class */
    const int32_t *labels;    /* one a row */
    const double *log_priors; /* one a class */
    const double *x_log_x;    /* of 0 to n_rows */
    const int32_t *terms;     /* one a candidate */
    const double *relevance;  /* one a candidate: its ECE */
    double lambda;
    int64_t n_rows, n_candidates, n_picks, wanted;
    fm_candidate *heap;
    /* Row d holds the picks of the rounds row_picks(row_starts[d]..row_ends[d]), rising, with -1
     * on both sides. */
    int32_t *row_picks;
    const int64_t *row_starts;
    int64_t *row_ends;
    int32_t *rows;                   /* scratch, one a row */
    fm_overlap *overlaps;            /* one a round */
    int32_t *met_in_class, *met;     /* wanted + 1 each */
    int32_t *picks;                  /* the result: terms, and their scores when picked */
    double *scores;
} fm_mmr;

/* Fills the heap. Relevance must not rise from one candidate to the next. */
FM_DECLARE(void, fm_mmr_start, (fm_mmr *mmr));

/* Picks until `wanted` terms are picked or about `work` steps are done. */
FM_DECLARE(void, fm_mmr_advance, (fm_mmr *mmr, int64_t work));

#endif
