#include "term_scores.h"

#include <math.h>
#include <stdlib.h>

static double x_log_x(double x) { return x > 0 ? x * log(x) : 0; }

/* Only the classes that hold a term are visited. IG's sum over the others is constant, and of
 * their chi-squares the largest class has the largest. */
int FM(fm_term_scores)(fm_class_counts counts, int criterion, int32_t first, int32_t last,
                       const double *term_totals, const double *class_totals,
                       const int32_t *by_size, double *scores) {
    int32_t *first_absent = calloc((size_t)(last - first) + 1, sizeof *first_absent);
    if (!first_absent) return FM_NO_MEMORY;
    double total = 0;
    for (int64_t c = 0; c < counts.n_classes; c++) total += class_totals[c];

    for (int32_t rank = 0; rank < counts.n_classes; rank++) {
        const int32_t c = by_size[rank];
        const double size = class_totals[c], whole = x_log_x(size);
        const int64_t end = fm_position(counts, c, last);
        for (int64_t at = fm_position(counts, c, first); at < end; at++) {
            const int32_t term = counts.columns[at];
            const double both = counts.counts[at], n = term_totals[term];
            if (criterion == FM_CHI2) {
                const double chi2 = fm_chi2(both, n, size, total);
                scores[term] = FM_MAX(scores[term], chi2);
                first_absent[term - first] += first_absent[term - first] == rank;
            } else if (both > 0 && criterion == FM_IG) {
                scores[term] += x_log_x(both) + x_log_x(size - both) - whole;
            } else if (both > 0) {
                const double lift = log(both * total / (n * size));
                if (criterion == FM_MI) scores[term] = FM_MAX(scores[term], lift);
                else scores[term] += both / total * lift;
            }
        }
    }

    const double everything = x_log_x(total);
    for (int32_t term = first; term < last; term++) {
        const double n = term_totals[term];
        const int32_t absent = first_absent[term - first];
        double least = 0;
        if (criterion == FM_IG && n > 0 && n < total)
            scores[term] = (scores[term] - x_log_x(n) - x_log_x(total - n) + everything) / total;
        else if (criterion == FM_IG) scores[term] = 0;
        else if (criterion == FM_CHI2 && absent < counts.n_classes)
            least = fm_chi2(0, n, class_totals[by_size[absent]], total);
        scores[term] = FM_MAX(scores[term], least);
    }
    free(first_absent);
    return 0;
}
