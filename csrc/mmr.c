#include "mmr.h"

#include <math.h>

/* Rounded, so that the order of a sum cannot decide between equal terms. */
static double score_of(const fm_mmr *mmr, int32_t number, double penalty) {
    return rint((mmr->lambda * mmr->relevance[number] - (1 - mmr->lambda) * penalty) * 1e12);
}

FM_INLINE int before(const fm_candidate *a, const fm_candidate *b) {
    return (a->score > b->score) | ((a->score == b->score) & (a->number < b->number));
}

static void sink(fm_candidate *heap, int64_t size) {
    const fm_candidate moved = heap[0];
    int64_t at = 0;
    for (int64_t child = 1; child < size; at = child, child = 2 * at + 1) {
        child += child + 1 < size && before(heap + child + 1, heap + child);
        if (!before(heap + child, &moved)) break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

/* The largest ECE of `term` paired with a pick of round `since` or later. */
static double largest_overlap(const fm_mmr *mmr, int32_t term, int32_t since, int64_t *work) {
    const int32_t *rows = mmr->postings.columns, *labels = mmr->labels;
    const int32_t *row_picks = mmr->row_picks;
    const int64_t *row_ends = mmr->row_ends, end = mmr->postings.ends[term];
    int32_t *met_in_class = mmr->met_in_class, *met = mmr->met;
    fm_overlap *overlaps = mmr->overlaps;
    int64_t n_met = 0, steps = 0;
    for (int64_t at = mmr->postings.starts[term]; at < end;) {
        const int32_t label = labels[rows[at]];
        int64_t n_in_class = 0;
        for (; at < end && labels[rows[at]] == label; at++, steps++) {
            __builtin_prefetch(row_picks + row_ends[rows[FM_MIN(at + 6, end - 1)]] - 1);
            const int32_t *round = row_picks + row_ends[rows[at]] - 1;
            for (int32_t r; (r = *round) >= since; round--, steps++) {
                met_in_class[n_in_class] = r;
                n_in_class += !overlaps[r].in_class++;
            }
        }
        const double log_prior = mmr->log_priors[label];
        for (int64_t i = 0; i < n_in_class; i++) {
            fm_overlap *overlap = overlaps + met_in_class[i];
            met[n_met] = met_in_class[i];
            n_met += !overlap->in_all;
            overlap->sum += mmr->x_log_x[overlap->in_class] - overlap->in_class * log_prior;
            overlap->in_all += overlap->in_class;
            overlap->in_class = 0;
        }
    }
    double largest = 0;
    for (int64_t i = 0; i < n_met; i++) {
        const double sum = overlaps[met[i]].sum - mmr->x_log_x[overlaps[met[i]].in_all];
        largest = FM_MAX(largest, sum);
        overlaps[met[i]] = (fm_overlap){0};
    }
    *work -= steps;
    return largest / (double)mmr->n_rows;
}

void FM(fm_mmr_start)(fm_mmr *mmr) {
    for (int32_t i = 0; i < mmr->n_candidates; i++)
        mmr->heap[i] = (fm_candidate){score_of(mmr, i, 0), 0, i, 0};
}

void FM(fm_mmr_advance)(fm_mmr *mmr, int64_t work) {
    fm_candidate *top = mmr->heap;
    for (; mmr->n_picks < mmr->wanted && work > 0; work -= 32) {
        const int32_t term = mmr->terms[top->number], round = (int32_t)mmr->n_picks;
        if (top->rounds_seen < round) {
            const double overlap = largest_overlap(mmr, term, top->rounds_seen, &work);
            top->penalty = FM_MAX(top->penalty, overlap);
            top->score = score_of(mmr, top->number, top->penalty);
            top->rounds_seen = round;
        } else {
            for (int64_t at = mmr->postings.starts[term]; at < mmr->postings.ends[term]; at++)
                mmr->row_picks[mmr->row_ends[mmr->postings.columns[at]]++] = round;
            mmr->picks[round] = term;
            mmr->scores[round] = top->score / 1e12;
            *top = top[mmr->n_candidates - ++mmr->n_picks];
        }
        sink(top, mmr->n_candidates - mmr->n_picks);
    }
}
