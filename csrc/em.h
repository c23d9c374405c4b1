/* EM for one mixture of multinomials (Civera and Juan 2006, equations 16 to 18).
 *
 * Tables have one row a term and `stride` floats a row: the components, padded to eights. */
#ifndef FM_EM_H
#define FM_EM_H

#include "buffer.h"
#include "rows.h"

#define FM_EM_AHEAD 48 /* the rows' `columns` go on, with valid terms, this far past the last */

/* Copies rows members[0..count) to `out`, whose starts are set, renaming column w to local[w].
 * constants[i] is the row's sum of value * outside[w], and prints[i] a hash of the row. */
FM_DECLARE(void, fm_em_gather,
           (fm_rows rows, const int32_t *members, int64_t count, const int32_t *local,
            const double *outside, fm_rows out, double *constants, int64_t *prints));

typedef struct {
    fm_rows rows;
    const double *weights; /* one a row */
    int n_components, stride;
    float *counts;  /* table: each row adds weight * responsibility * value. NULL: only score */
    double *masses; /* (stride,): each row adds weight * responsibility */
} fm_em;

/* Adds rows [first, last) with responsibilities drawn from Dirichlet(1), seeded by `seed` and the
 * row's print, so that neither the order of the rows nor repeating one changes the draw. */
FM_DECLARE(int, fm_em_start,
           (fm_em em, int64_t first, int64_t last, const int64_t *prints, uint64_t seed));

/* The E-step, fused with the sums of the M-step. With a_i = log_weights[i] + sum of value *
 * log_probabilities[w][i], responsibilities are proportional to exp(beta * a_i). Adds each row's
 * weight * log sum exp(a_i) to *likelihood. Padding has log_weights of -1e30. */
FM_DECLARE(int, fm_em_expect,
           (fm_em em, int64_t first, int64_t last, const float *log_probabilities,
            const float *log_weights, float beta, double *likelihood));

/* Over terms [first, last), adds n to totals[i] and min(n, discount) to reserved[i]. */
FM_DECLARE(void, fm_em_totals, (const float *counts, int64_t first, int64_t last, int stride,
                                float discount, double *totals, double *reserved));

/* log_probabilities[w][i] = log(max(n - discount, 0) * scales[i] + shares[i] * base[w]) over terms
 * [first, last), whose counts are cleared. */
FM_DECLARE(void, fm_em_maximise,
           (float *counts, int64_t first, int64_t last, int stride, float discount,
            const float *scales, const float *shares, const float *base, float *log_probabilities));

#endif
