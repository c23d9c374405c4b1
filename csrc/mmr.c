#include "mmr.h"

#include <math.h>

enum { GLANCE = 16 }; /* a first look covers one in this many of the picks so far */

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

/* The largest ECE of `term` paired with a pick of the rounds [since, until), which are either the
 * first ones (`step` 1) or the latest (`step` -1). */
FM_INLINE double largest_overlap(const fm_mmr *mmr, int32_t term, int32_t since, int32_t until,
                                 int step, int64_t *work) {
    const int32_t *labels = mmr->labels, *row_picks = mmr->row_picks + step;
    const int32_t *holders = mmr->postings.columns + mmr->postings.starts[term];
    const int64_t *from = step > 0 ? mmr->row_starts : mmr->row_ends;
    const uint32_t span = (uint32_t)(until - since);
    int32_t *met_in_class = mmr->met_in_class, *met = mmr->met, *rows = mmr->rows;
    fm_overlap *overlaps = mmr->overlaps;
    int64_t n_met = 0, end = 0, steps = mmr->postings.ends[term] - mmr->postings.starts[term];
    /* Many rows hold no such pick, and dropping them first needs no branch. */
    for (int64_t i = 0; i < steps; i++) {
        rows[end] = holders[i];
        end += (uint32_t)(row_picks[from[holders[i]]] - since) < span;
    }
    for (int64_t at = 0; at < end;) {
        const int32_t label = labels[rows[at]];
        int64_t n_in_class = 0;
        do {
            const int32_t *round = row_picks + from[rows[at]];
            int32_t r = *round;
            do {
                met_in_class[n_in_class] = r;
                n_in_class += !overlaps[r].in_class++;
                steps++;
            } while ((uint32_t)((r = *(round += step)) - since) < span);
        } while (++at < end && labels[rows[at]] == label);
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
            /* The first picks are the strongest, and alone they rule most terms out. */
            const int glance = !top->rounds_seen && round >= GLANCE;
            const int32_t until = glance ? round / GLANCE : round;
            const double overlap =
                glance ? largest_overlap(mmr, term, 0, until, 1, &work)
                       : largest_overlap(mmr, term, top->rounds_seen, until, -1, &work);
            top->penalty = FM_MAX(top->penalty, overlap);
            top->score = score_of(mmr, top->number, top->penalty);
            top->rounds_seen = until;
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
