/* Scoring with the sparse mixtures of every class (fastme/generative/mixture.py). */
#ifndef FM_MIXTURE_H
#define FM_MIXTURE_H

#include "buffer.h"
#include "rows.h"

/* A class has 1 + n_restarts * n_components slots: its base distribution, then its components. */
typedef struct {
    int64_t n_classes, n_restarts, n_components, n_views;
    const int64_t *views;     /* view v has the terms [views[v], views[v + 1]) */
    const double *log_floor;  /* one a term */
    const double *log_weights; /* (classes, restarts, components) */
    const double *log_shares;  /* (classes, restarts, components, views) */
    const int64_t *offsets;    /* term w adds lifts[j] to slots[j], for j in offsets[w..w + 1) */
    const int32_t *slots;
    const float *lifts;
} fm_mixtures;

/* Adds log p(row | class), averaged over the restarts, to scores[row][class]. Only the terms from
 * `first_column` on that the mixtures cover count. */
FM_DECLARE(int, fm_mixtures_score, (const fm_mixtures *model, fm_rows rows, int64_t first_column,
                                    int64_t first, int64_t last, double *scores));

#endif
