#include "class_counts.h"

#include "simd.h"

void FM(fm_tally)(fm_rows rows, const int32_t *order, int64_t count, const double *weights,
                  int tokens, double *sums, uint8_t *touched) {
    if (!tokens) rows.values = NULL;
    for (int64_t i = 0; i < count; i++) {
        fm_prefetch_rows(rows, order, i, count);
        const double weight = weights ? weights[order[i]] : 1;
        for (int64_t at = rows.starts[order[i]], end = rows.ends[order[i]]; at < end; at++) {
            uint32_t column = (uint32_t)rows.columns[at];
            sums[column] += tokens ? weight * rows.values[at] : weight;
            touched[column / FM_RUN] = 1;
        }
    }
}

int64_t FM(fm_tally_collect)(double *sums, double *more, uint8_t *touched, int64_t n_runs,
                             int32_t *columns, double *counts, double *totals) {
    int64_t size = 0;
    const uint8_t *end = touched + n_runs;
    for (uint8_t *run = touched; (run = memchr(run, 1, (size_t)(end - run))); *run++ = 0) {
        int32_t first = (int32_t)(run - touched) * FM_RUN;
        for (int32_t column = first; column < first + FM_RUN; column++) {
            double total = counts[size] = sums[column];
            if (more) totals[size] = total += more[column];
            columns[size] = column;
            size += total != 0;
        }
        memset(sums + first, 0, FM_RUN * sizeof *sums);
        if (more) memset(more + first, 0, FM_RUN * sizeof *more);
    }
    return size;
}

#define EACH_CLASS(c, at, end)                                                  \
    for (int64_t c = 0, at, end; c < counts.n_classes &&                        \
                                 (at = fm_position(counts, c, first),           \
                                  end = fm_position(counts, c, last), 1); c++)

void FM(fm_term_totals)(fm_class_counts counts, int32_t first, int32_t last, double *totals) {
    EACH_CLASS(c, at, end)
        for (; at < end; at++) totals[counts.columns[at]] += counts.counts[at];
}

void FM(fm_best_chi2)(fm_class_counts counts, int32_t first, int32_t last,
                      const double *term_totals, const double *class_totals, double total,
                      float *best) {
    EACH_CLASS(c, at, end)
        for (; at < end; at++) {
            int32_t term = counts.columns[at];
            float chi2 =
                (float)fm_chi2(counts.counts[at], term_totals[term], class_totals[c], total);
            chi2 *= counts.counts[at] > 0;
            best[term] = FM_MAX(best[term], chi2);
        }
}

void FM(fm_add_log_ratios)(fm_class_counts counts, int32_t first, int32_t last,
                           const double *term_totals, const double *class_scales, float factor,
                           float *weights, int64_t stride) {
    enum { BATCH = 128 };
    float ratios[BATCH] = {0};
    EACH_CLASS(c, at, end)
        for (; at < end; at += BATCH) {
            const int size = (int)FM_MIN(BATCH, end - at);
            const int32_t *terms = counts.columns + at;
            const float signed_factor = stride == 1 && c == 0 ? -factor : factor;
            float *column = weights + (stride == 1 ? 0 : c);
            for (int i = 0; i < size; i++)
                ratios[i] = (float)(class_scales[c] * counts.counts[at + i] /
                                    (term_totals[terms[i]] + 1e-300));
            for (int i = 0; i < size; i += FM_LANES)
                fm_store(ratios + i, fm_log(1.0f + fm_load(ratios + i)));
            for (int i = 0; i < size; i++) column[terms[i] * stride] += signed_factor * ratios[i];
        }
}
