#include "mixture.h"

#include <math.h>

/* log sum exp of one mixture's components, whose lifts are in `sums`. */
FM_INLINE double combine(const fm_mixtures *m, int64_t mixture, const double *lengths,
                         double *sums) {
    double top = -INFINITY, total = 0;
    for (int64_t i = 0, at = mixture * m->n_components; i < m->n_components; i++, at++) {
        sums[i] += m->log_weights[at];
        for (int64_t v = 0; v < m->n_views; v++)
            sums[i] += lengths[v] * m->log_shares[at * m->n_views + v];
        top = FM_MAX(top, sums[i]);
    }
    for (int64_t i = 0; i < m->n_components; i++)
        if (sums[i] > top - 30) total += exp(sums[i] - top);
    return top + log(total);
}

int FM(fm_mixtures_score)(const fm_mixtures *m, fm_rows rows, int64_t first_column, int64_t first,
                          int64_t last, double *scores) {
    const int64_t width = 1 + m->n_restarts * m->n_components, n_slots = m->n_classes * width;
    const size_t size = sizeof(double) * (size_t)(n_slots + m->n_views);
    double *sums = fm_allocate(size);
    if (!sums) return FM_NO_MEMORY;
    double *lengths = sums + n_slots;
    const int32_t *slots = m->slots;
    const float *lifts = m->lifts;
    for (int64_t row = first; row < last; row++) {
        memset(sums, 0, size);
        double shared = 0;
        for (int64_t at = rows.starts[row]; at < rows.ends[row]; at++) {
            const int64_t w = rows.columns[at] - first_column;
            if (w < 0 || w >= m->views[m->n_views]) continue;
            const double value = rows.values[at];
            int64_t v = 0;
            while (w >= m->views[v + 1]) v++;
            lengths[v] += value;
            shared += value * m->log_floor[w];
            for (int64_t j = m->offsets[w], end = m->offsets[w + 1]; j < end; j++)
                sums[slots[j]] += value * lifts[j];
        }
        for (int64_t c = 0; c < m->n_classes; c++) {
            double *own = sums + c * width, total = 0;
            for (int64_t r = 0; r < m->n_restarts; r++)
                total += combine(m, c * m->n_restarts + r, lengths, own + 1 + r * m->n_components);
            scores[row * m->n_classes + c] += shared + own[0] + total / (double)m->n_restarts;
        }
    }
    free(sums);
    return 0;
}
