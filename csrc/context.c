#include "context.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "simd.h"
#include "top.h"

/* Sets `window` to each window of a term in turn, and `posting` to its place in the postings. */
#define EACH_WINDOW(term)                                                                  \
    for (int64_t posting = postings.starts[term], stop = postings.ends[term], window;      \
         posting < stop && (window = next_window(windows, postings, posting, stop), 1);    \
         posting++)
#define EACH_ENTRY(matrix, row) \
    for (int64_t at = matrix.starts[row], end = matrix.ends[row]; at < end; at++)

FM_INLINE int64_t next_window(fm_rows windows, fm_rows postings, int64_t posting, int64_t stop) {
    const int32_t later = postings.columns[FM_MIN(posting + 2, stop - 1)];
    __builtin_prefetch(windows.columns + windows.starts[later]);
    __builtin_prefetch(windows.columns + windows.starts[later] + 16);
    return postings.columns[posting];
}

/* Whether reading all terms back, `speed` times faster each, beats a second walk. */
FM_INLINE int crowded(const fm_contexts *contexts, int64_t term, int64_t speed) {
    return (contexts->visits[term + 1] - contexts->visits[term]) * speed > contexts->n_terms;
}

void FM(fm_degrees)(const fm_contexts *contexts, int64_t first, int64_t last,
                    uint8_t *restrict marks, int64_t *degrees) {
    const fm_rows windows = contexts->windows, postings = contexts->postings;
    const int64_t n_terms = contexts->n_terms;
    for (int64_t term = first; term < last; term++) {
        int64_t met = 0;
        EACH_WINDOW(term) {
            const int32_t *column = windows.columns + windows.starts[window];
            const int64_t size = windows.ends[window] - windows.starts[window];
#pragma GCC unroll 4
            for (int64_t i = 0; i < size; i++) marks[column[i]] = 0xFF;
        }
        if (crowded(contexts, term, FM_BYTES)) {
            for (int64_t i = 0; i < n_terms; i += FM_BYTES)
                met += __builtin_popcount(fm_top_bits(fm_load_bytes(marks + i)));
            memset(marks, 0, (size_t)n_terms);
        } else {
            EACH_WINDOW(term) EACH_ENTRY(windows, window) {
                met += marks[windows.columns[at]] & 1;
                marks[windows.columns[at]] = 0;
            }
        }
        degrees[term] = FM_MAX(met - 1, 0);
    }
}

enum { SMALL_COUNTS = 256 };

typedef struct {
    fm_top top;
    const float *rarity;
    double gamma, gains[SMALL_COUNTS]; /* gains[n] = 1 + ln n */
} ranking;

/* As 1 + ln n <= n, callers first rule out any term with n * rarity below the floor. */
FM_INLINE void offer(ranking *r, int32_t other, int32_t n, const double *gaps, int64_t at) {
    double score = (n < SMALL_COUNTS ? r->gains[n] : 1 + log(n)) * r->rarity[other];
    if (r->gamma > 0) score = fmax(score * exp(-r->gamma * gaps[at] / n), FLT_MIN);
    fm_top_add(&r->top, (float)score, other);
}

/* Returns room, to be freed, for the keys of any of those rows of `graph`. */
static uint64_t *start_ranking(ranking *r, fm_rows graph, int64_t first, int64_t last) {
    for (int n = 1; n < SMALL_COUNTS; n++) r->gains[n] = 1 + log(n);
    int64_t most = 1;
    for (int64_t j = first; j < last; j++) most = FM_MAX(most, graph.ends[j] - graph.starts[j]);
    return malloc(2 * (size_t)most * sizeof(uint64_t));
}

FM_INLINE void write_best(fm_top *top, fm_rows graph, int64_t term) {
    const double sum = fm_top_finish(top);
    for (int64_t i = 0; i < top->size; i++) {
        graph.columns[graph.starts[term] + i] = fm_top_index(top->keys[i]);
        graph.values[graph.starts[term] + i] = (float)(fm_top_score(top->keys[i]) / sum);
    }
}

/* Adds to each term's count the windows that it shares with `term`, and likewise its distances. */
FM_INLINE void tally(const fm_contexts *contexts, int64_t term, int32_t *restrict counts,
                     double *gaps) {
    const fm_rows windows = contexts->windows, postings = contexts->postings;
    const int distances = contexts->gamma > 0;
    EACH_WINDOW(term) {
        const int32_t *column = windows.columns + windows.starts[window];
        const int64_t size = windows.ends[window] - windows.starts[window];
#pragma GCC unroll 4
        for (int64_t i = 0; i < size; i++) counts[column[i]]++;
        if (distances) EACH_ENTRY(windows, window)
            gaps[windows.columns[at]] += fabsf(windows.values[at] - postings.values[posting]);
    }
}

int FM(fm_neighbors)(const fm_contexts *contexts, int64_t first, int64_t last,
                     const float *rarity, int32_t *restrict counts, double *gaps, fm_rows graph) {
    const fm_rows windows = contexts->windows, postings = contexts->postings;
    const int64_t n_terms = contexts->n_terms;
    ranking r = {.rarity = rarity, .gamma = contexts->gamma};
    uint64_t *keys = start_ranking(&r, graph, first, last);
    if (!keys) return FM_NO_MEMORY;

    for (int64_t term = first; term < last; term++) {
        r.top = (fm_top){keys, 0, graph.ends[term] - graph.starts[term], FLT_MIN};
        if (!r.top.k) continue;
        tally(contexts, term, counts, gaps);
        counts[term] = 0;
        if (crowded(contexts, term, FM_LANES)) {
            for (int64_t i = 0; i < n_terms; i += FM_LANES) {
                fm_ints n;
                memcpy(&n, counts + i, sizeof n);
                const fm_floats bound = __builtin_convertvector(n, fm_floats) * fm_load(rarity + i);
                uint32_t lanes = fm_top_bits((fm_bytes)(bound >= r.top.floor)) & 0x11111111;
                for (; lanes; lanes &= lanes - 1) {
                    const int32_t other = (int32_t)i + __builtin_ctz(lanes) / 4;
                    offer(&r, other, counts[other], gaps, other);
                }
            }
            memset(counts, 0, (size_t)n_terms * sizeof *counts);
        } else {
            EACH_WINDOW(term) EACH_ENTRY(windows, window) {
                const int32_t other = windows.columns[at], n = counts[other];
                counts[other] = 0;
                if ((float)n * rarity[other] >= r.top.floor) offer(&r, other, n, gaps, other);
            }
        }
        if (r.gamma > 0) EACH_WINDOW(term) EACH_ENTRY(windows, window)
            gaps[windows.columns[at]] = 0;
        write_best(&r.top, graph, term);
    }
    free(keys);
    return 0;
}

void FM(fm_count_links)(const fm_contexts *contexts, int64_t first, int64_t last,
                        int32_t *restrict counts, double *gaps, fm_rows links,
                        int32_t *link_counts, double *link_gaps) {
    const fm_rows windows = contexts->windows, postings = contexts->postings;
    const int distances = contexts->gamma > 0;
    for (int64_t term = first; term < last; term++) {
        if (postings.starts[term] == postings.ends[term]) continue;
        tally(contexts, term, counts, gaps);
        EACH_ENTRY(links, term) link_counts[at] += counts[links.columns[at]];
        if (distances) EACH_ENTRY(links, term) link_gaps[at] += gaps[links.columns[at]];
        if (crowded(contexts, term, FM_LANES))
            memset(counts, 0, (size_t)contexts->n_terms * sizeof *counts);
        else EACH_WINDOW(term) EACH_ENTRY(windows, window) counts[windows.columns[at]] = 0;
        if (distances) EACH_WINDOW(term) EACH_ENTRY(windows, window) gaps[windows.columns[at]] = 0;
    }
}

int FM(fm_rank_links)(fm_rows links, int64_t first, int64_t last, const int32_t *link_counts,
                      const double *link_gaps, const float *rarity, double gamma, fm_rows graph) {
    ranking r = {.rarity = rarity, .gamma = gamma};
    uint64_t *keys = start_ranking(&r, graph, first, last);
    if (!keys) return FM_NO_MEMORY;
    for (int64_t term = first; term < last; term++) {
        r.top = (fm_top){keys, 0, graph.ends[term] - graph.starts[term], FLT_MIN};
        EACH_ENTRY(links, term) offer(&r, links.columns[at], link_counts[at], link_gaps, at);
        write_best(&r.top, graph, term);
    }
    free(keys);
    return 0;
}

/* sums += row * graph. Lists the terms that became positive, and returns how many. */
static int64_t spread(fm_rows graph, fm_rows rows, int64_t row, double *sums, int32_t *touched) {
    int64_t size = 0;
    EACH_ENTRY(rows, row) {
        const int32_t term = rows.columns[at];
        const double value = rows.values[at];
        if (at + 1 < end) fm_prefetch_row(graph, rows.columns[at + 1]);
        for (int64_t i = graph.starts[term], stop = graph.ends[term]; i < stop; i++) {
            const int32_t other = graph.columns[i];
            const double before = sums[other], after = before + value * graph.values[i];
            sums[other] = after;
            touched[size] = other;
            size += (before <= 0) & (after > 0);
        }
    }
    return size;
}

int FM(fm_expand)(fm_rows graph, fm_rows rows, int64_t first, int64_t last, int64_t most,
                  double phi, double *sums, int32_t *touched, int64_t place, fm_rows out) {
    uint64_t *keys = malloc(2 * (size_t)most * sizeof *keys);
    if (!keys) return FM_NO_MEMORY;
    for (int64_t row = first; row < last; row++) {
        fm_top top = {keys, 0, most, FLT_MIN};
        for (int64_t i = 0, size = spread(graph, rows, row, sums, touched); i < size; i++) {
            fm_top_add(&top, (float)sums[touched[i]], touched[i]);
            sums[touched[i]] = 0;
        }
        const double sum = fm_top_finish(&top), own = top.size ? phi : 1;
        double length = 0;
        EACH_ENTRY(rows, row) {
            length += rows.values[at];
            sums[rows.columns[at]] = own * rows.values[at];
        }
        for (int64_t i = 0; i < top.size; i++)
            sums[fm_top_index(keys[i])] += (1 - phi) * length / sum * fm_top_score(keys[i]);

        out.starts[row] = place;
        const int64_t size = rows.ends[row] - rows.starts[row];
        for (int64_t i = 0; i < size + top.size; i++) {
            const int32_t term =
                i < size ? rows.columns[rows.starts[row] + i] : fm_top_index(keys[i - size]);
            out.columns[place] = term;
            out.values[place] = (float)sums[term];
            place += out.values[place] > 0;
            sums[term] = 0;
        }
        out.ends[row] = place;
    }
    free(keys);
    return 0;
}

void FM(fm_support)(fm_rows graph, fm_rows rows, int64_t first, int64_t last, double *sums,
                    int32_t *touched, double *support) {
    for (int64_t row = first; row < last; row++) {
        const int64_t size = spread(graph, rows, row, sums, touched);
        EACH_ENTRY(rows, row) support[at] = sums[rows.columns[at]];
        for (int64_t i = 0; i < size; i++) sums[touched[i]] = 0;
    }
}
