/* How much a term says about the class, from its counts by class. */
#ifndef FM_TERM_SCORES_H
#define FM_TERM_SCORES_H

#include "class_counts.h"

enum { FM_IG, FM_MI, FM_CHI2, FM_ECE };

/* Sets scores[first..last), which start at zero. With n_c of a term's n in class c, and N_c of N:
 *   IG    the mutual information between presence and class
 *   MI    the largest ln(n_c N / (n N_c))
 *   CHI2  the largest chi-square of a class's 2x2 table
 *   ECE   sum_c n_c / N * ln(n_c N / (n N_c))
 * `by_size` lists the classes from the largest down. */
FM_DECLARE(int, fm_term_scores,
           (fm_class_counts counts, int criterion, int32_t first, int32_t last,
            const double *term_totals, const double *class_totals, const int32_t *by_size,
            double *scores));

#endif
