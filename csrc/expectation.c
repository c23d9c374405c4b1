#include "expectation.h"

#include <math.h>

#include "doubles.h"

#define VALUE(at) (valued ? (double)lines.values[at] : 1.0)
enum { BATCH = 256 }; /* rows whose scores wait together for the vector exp */

/* Four running sums hide the latency of the additions. */
#define SUM_LINE(zero, term)                                                      \
    int64_t at = lines.starts[line], end = lines.ends[line];                      \
    __typeof__(zero) a = zero, b = zero, c = zero, d = zero;                      \
    for (; at + 4 <= end; at += 4)                                                \
        a += term(at), b += term(at + 1), c += term(at + 2), d += term(at + 3);   \
    for (; at < end; at++) a += term(at);                                         \
    return (a + b) + (c + d)

FM_INLINE double sum_one(fm_rows lines, int64_t line, const double *table, int valued) {
#define ONE(at) VALUE(at) * table[lines.columns[at]]
    SUM_LINE(0.0, ONE);
}

FM_INLINE fm_pair sum_pair(fm_rows lines, int64_t line, const double *table, int valued) {
#define PAIR(at) VALUE(at) * fm_load_pair(table + 2 * (int64_t)lines.columns[at])
    SUM_LINE((fm_pair){0}, PAIR);
}

/* `width` doubles of a wide table, summed in registers. */
FM_INLINE void sum_part(fm_rows lines, int64_t line, const double *table, int64_t stride,
                        int width, int valued, double *out) {
    fm_doubles sums[16 / FM_WIDTH] = {{0}};
    for (int64_t at = lines.starts[line]; at < lines.ends[line]; at++) {
        const double *from = table + lines.columns[at] * stride;
        for (int k = 0; k < width / FM_WIDTH; k++)
            sums[k] += VALUE(at) * fm_load_doubles(from + k * FM_WIDTH);
    }
    memcpy(out, sums, width * sizeof *out);
}

/* `out` starts at line `first`. */
FM_INLINE void sum_lines(fm_rows lines, int64_t first, int64_t last, const double *table,
                         int64_t stride, int valued, double *out) {
    if (stride == 1) {
        for (int64_t i = first; i < last; i++) *out++ = sum_one(lines, i, table, valued);
    } else if (stride == 2) {
        for (int64_t i = first; i < last; i++, out += 2) {
            fm_pair sum = sum_pair(lines, i, table, valued);
            memcpy(out, &sum, sizeof sum);
        }
    } else {
        for (int64_t i = first; i < last; i++, out += stride) {
            int64_t c = 0;
            for (; c + 16 <= stride; c += 16)
                sum_part(lines, i, table + c, stride, 16, valued, out + c);
            if (stride & 8) sum_part(lines, i, table + c, stride, 8, valued, out + c), c += 8;
            if (stride & 4) sum_part(lines, i, table + c, stride, 4, valued, out + c);
        }
    }
}

FM_NO_GATHERS
static void product(fm_rows lines, int64_t first, int64_t last, const double *table,
                    int64_t stride, double *out) {
    if (lines.values) sum_lines(lines, first, last, table, stride, 1, out);
    else sum_lines(lines, first, last, table, stride, 0, out);
}

void FM(fm_product)(fm_rows lines, int64_t first, int64_t last, const double *table,
                    int64_t stride, double *out) {
    product(lines, first, last, table, stride, out + first * stride);
}

/* Up to BATCH rows of a yes/no problem. Returns their loss. */
static double two_classes(const fm_posterior *problem, int64_t first, int64_t count) {
    double scores[BATCH + FM_WIDTH], costs[BATCH + FM_WIDTH], signs[BATCH + FM_WIDTH];
    double no[BATCH + FM_WIDTH], yes[BATCH + FM_WIDTH];
    int64_t last = first + count;
    if (problem->bundles.offsets)
        FM(fm_bundled_sums)(problem->rows, problem->bundles, first, last, problem->table, scores);
    else product(problem->rows, first, last, problem->table, 1, scores);
    memcpy(costs, problem->costs + first, count * sizeof *costs);
    for (int64_t i = 0; i < count; i++) signs[i] = 1 - 2 * problem->labels[first + i];
    for (int64_t i = count; i < count + FM_WIDTH; i++) scores[i] = costs[i] = signs[i] = 0;
    /* Where the costs are equal, one logarithm of a product below 2^BATCH serves all the rows. */
    int equal = !memcmp(costs, costs + 1, (count - 1) * sizeof *costs) && count % FM_WIDTH == 0;
    fm_doubles loss = {0}, zero = {0}, excess = {0}; /* the product, less 1 */
    for (int64_t i = 0; i < count; i += FM_WIDTH) {
        fm_doubles score = fm_load_doubles(scores + i), cost = fm_load_doubles(costs + i);
        fm_doubles odds = fm_exp_doubles(-fm_max_doubles(score, -score));
        fm_doubles major = cost / (1.0 + odds), minor = major * odds;
        fm_longs positive = (fm_longs)(score > zero);
        fm_store_doubles(no + i, fm_select_doubles(positive, minor, major));
        fm_store_doubles(yes + i, fm_select_doubles(positive, major, minor));
        fm_doubles wrong = fm_max_doubles(zero, score * fm_load_doubles(signs + i));
        if (equal) excess = excess * (1.0 + odds) + odds, loss += cost * wrong;
        else loss += cost * (fm_log1p_doubles(odds) + wrong);
    }
    for (int lane = 0; equal && lane < FM_WIDTH; lane++)
        loss[lane] += costs[0] * log1p(excess[lane]);
    memcpy(problem->yes + first, yes, count * sizeof *yes);
    double *shares = problem->shares + 2 * first;
    for (int64_t i = 0; i < count; i++) shares[2 * i] = no[i], shares[2 * i + 1] = yes[i];
    return fm_sum_doubles(loss);
}

static double many_classes(const fm_posterior *problem, int64_t row) {
    int64_t stride = problem->stride, n_classes = problem->n_classes;
    double *scores = problem->shares + row * stride;
    product(problem->rows, row, row + 1, problem->table, stride, scores);
    double top = scores[0], own = scores[problem->labels[row]], cost = problem->costs[row];
    for (int64_t c = 1; c < n_classes; c++) top = FM_MAX(top, scores[c]);
    for (int64_t c = n_classes; c < stride; c++) scores[c] = -INFINITY;
    fm_doubles sums = {0};
    for (int64_t c = 0; c < stride; c += FM_WIDTH) {
        fm_doubles odds = fm_exp_doubles(fm_load_doubles(scores + c) - top);
        fm_store_doubles(scores + c, odds);
        sums += odds;
    }
    double total = fm_sum_doubles(sums), factor = cost / total;
    for (int64_t c = 0; c < stride; c++) scores[c] *= factor;
    return cost * (log(total) + (top - own));
}

static double dot(const double *x, const double *y, int64_t count) {
    fm_doubles a = {0}, b = {0};
    int64_t i = 0;
    for (; i + 2 * FM_WIDTH <= count; i += 2 * FM_WIDTH) {
        a += fm_load_doubles(x + i) * fm_load_doubles(y + i);
        b += fm_load_doubles(x + i + FM_WIDTH) * fm_load_doubles(y + i + FM_WIDTH);
    }
    double sum = fm_sum_doubles(a + b);
    for (; i < count; i++) sum += x[i] * y[i];
    return sum;
}

void FM(fm_posteriors)(const fm_posterior *problem, int64_t first, int64_t last, double *totals) {
    int64_t stride = problem->stride, batch = stride == 2 ? BATCH : 1;
    for (int64_t row = first; row < last; row += batch) {
        int64_t count = FM_MIN(batch, last - row), at = row * stride;
        totals[0] += stride == 2 ? two_classes(problem, row, count) : many_classes(problem, row);
        if (problem->sums)
            totals[1] += dot(problem->shares + at, problem->sums + at, count * stride);
    }
}

void FM(fm_column_sizes)(fm_rows rows, int64_t first, int64_t last, int64_t *sizes) {
    for (int64_t row = first; row < last; row++)
        for (int64_t at = rows.starts[row], end = rows.ends[row]; at < end; at++)
            sizes[rows.columns[at]]++;
}

void FM(fm_transpose)(fm_rows rows, int64_t first, int64_t last, fm_rows columns) {
    for (int64_t row = first; row < last; row++) {
        for (int64_t at = rows.starts[row], end = rows.ends[row]; at < end; at++) {
            int64_t to = columns.ends[rows.columns[at]]++;
            columns.columns[to] = (int32_t)row;
            if (rows.values) columns.values[to] = rows.values[at];
        }
    }
}

double FM(fm_add_and_dot)(double *y, double factor, const double *x, const double *z,
                          int64_t count) {
    double sum = 0;
    for (int64_t first = 0; first < count; first += BATCH) {
        int64_t last = FM_MIN(count, first + BATCH);
        if (factor != 0)
            for (int64_t i = first; i < last; i++) y[i] += factor * x[i];
        sum += dot(y + first, z + first, last - first);
    }
    return sum;
}
