#include "ngrams.h"

#include "simd.h"

#define AHEAD 64 /* pairs between the prefetch of a bucket and its use */

FM_INLINE fm_bucket *home_of(fm_ngrams table, int32_t prefix, int32_t word) {
    const uint64_t key = (uint64_t)(uint32_t)prefix << 32 | (uint32_t)word;
    /* The table's address differs in each process, so texts cannot be written to collide. */
    uint64_t hash = (key ^ (uintptr_t)table.buckets) * 0x9E3779B97F4A7C15u;
    hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93u;
    return table.buckets + ((hash >> 32) * table.n_buckets >> 32);
}

FM_INLINE fm_bucket *after(fm_ngrams table, fm_bucket *bucket) {
    return bucket + 1 == table.buckets + table.n_buckets ? table.buckets : bucket + 1;
}

/* The pair's id + 1, or 0. Unused places match the pair (0, 0), but come last and hold 0. */
FM_INLINE uint32_t find_in(const fm_bucket *bucket, int32_t prefix, int32_t word) {
    const uint8_t *prefixes = (const uint8_t *)bucket, *words = prefixes + sizeof bucket->prefixes;
    uint32_t matches = 0; /* four bits a place */
    for (int at = 0; at < 4 * FM_BUCKET_SIZE; at += FM_BYTES) {
        fm_ints both = ((fm_ints)fm_load_bytes(prefixes + at) == prefix) &
                       ((fm_ints)fm_load_bytes(words + at) == word);
        matches |= fm_top_bits((fm_bytes)both) << at;
    }
    matches &= (1u << 4 * FM_BUCKET_SIZE) - 1;
    const uint32_t last = 1u << 4 * (FM_BUCKET_SIZE - 1);
    return bucket->ids[(uint32_t)__builtin_ctz(matches | last) / 4] & -(uint32_t)(matches != 0);
}

void FM(fm_ngrams_insert)(fm_ngrams table, const int32_t *pairs, int64_t count, int32_t first_id) {
    for (int64_t i = 0; i < count; i++) {
        const int32_t *ahead = pairs + 2 * FM_MIN(i + AHEAD, count - 1);
        __builtin_prefetch(home_of(table, ahead[0], ahead[1]), 1);
        fm_bucket *bucket = home_of(table, pairs[2 * i], pairs[2 * i + 1]);
        for (; bucket->size == FM_BUCKET_SIZE; bucket = after(table, bucket))
            bucket->overflowed = 1;
        bucket->prefixes[bucket->size] = pairs[2 * i];
        bucket->words[bucket->size] = pairs[2 * i + 1];
        bucket->ids[bucket->size++] = (uint32_t)(first_id + i + 1);
    }
}

void FM(fm_ngrams_find)(fm_ngrams table, const int32_t *prefixes, const int32_t *words,
                        int64_t count, int32_t *ids) {
    fm_bucket *homes[AHEAD];
    for (int64_t i = 0; i < FM_MIN(AHEAD, count); i++)
        __builtin_prefetch(homes[i] = home_of(table, prefixes[i], words[i]));
    for (int64_t i = 0; i < count; i++) {
        fm_bucket **home = homes + (i & (AHEAD - 1)), *bucket = *home;
        if (i + AHEAD < count)
            __builtin_prefetch(*home = home_of(table, prefixes[i + AHEAD], words[i + AHEAD]));
        uint32_t found;
        for (;; bucket = after(table, bucket)) {
            found = find_in(bucket, prefixes[i], words[i]);
            if (FM_LIKELY(bucket->overflowed <= found)) break; /* found, or nowhere else to be */
        }
        ids[i] = (int32_t)found - 1;
    }
}

int FM(fm_ngrams_scatter)(fm_ngrams table, fm_tokens tokens, int64_t first, int64_t last, int order,
                          int edges, const uint8_t *allowed, fm_cursor *cursors,
                          uint32_t *entries) {
    fm_buffer buffer = {0};
    enum { QUEUE = 256 }; /* entries are stored in bursts, once their addresses are known */
    uint32_t places[QUEUE], values[QUEUE];
    int waiting = 0;
    for (int64_t row = first; row < last; row++) {
        int64_t length = tokens.offsets[row + 1] - tokens.offsets[row], size = length + 2 * edges;
        if (!length) continue;
        int32_t *words = fm_reserve(&buffer, 8 * (size_t)size, 0);
        if (!words) return free(buffer.data), FM_NO_MEMORY;
        words[0] = words[size - 1] = FM_EDGE;
        memcpy(words + edges, tokens.ids + tokens.offsets[row], 4 * (size_t)length);
        const int32_t *prefixes = words;
        for (int n = 1; n < order - 1; n++, prefixes = words + size)
            FM(fm_ngrams_find)(table, prefixes, words + n, size - n, words + size);
        const uint32_t stamp = (uint32_t)(row - first + 1);
        for (int64_t i = 0; i + order <= size; i++) {
            int32_t prefix = prefixes[i], word = words[i + order - 1];
            if (prefix < 0 || (allowed && !(allowed[word] & allowed[words[i + order - 2]])))
                continue;
            fm_cursor cursor = cursors[word];
            cursors[word] = (fm_cursor){cursor.next + 1, stamp};
            __builtin_prefetch(entries + (places[waiting] = cursor.next), 1);
            values[waiting] = 2 * (uint32_t)prefix + (cursor.last_row != stamp);
            if (++waiting < QUEUE) continue;
            for (waiting = 0; waiting < QUEUE; waiting++)
                entries[places[waiting]] = values[waiting];
            waiting = 0;
        }
    }
    for (int i = 0; i < waiting; i++) entries[places[i]] = values[i];
    free(buffer.data);
    return 0;
}

int64_t FM(fm_ngrams_collect)(const uint32_t *entries, const int64_t *bounds, int64_t first,
                              int64_t last, int64_t n_prefixes, uint32_t min_rows, int32_t *pairs) {
    struct {
        uint32_t rows, last_row;
    } *seen = fm_allocate_zeros(sizeof *seen * (size_t)n_prefixes);
    uint32_t *distinct = fm_allocate(4 * (size_t)n_prefixes + 4), row = 0;
    int64_t count = seen && distinct ? 0 : FM_NO_MEMORY;
    for (int64_t word = first; word < last && count >= 0; word++) {
        int64_t n_distinct = 0;
        for (int64_t at = bounds[word]; at < bounds[word + 1]; at++) {
            if (entries[at] == FM_NO_ENTRY) continue;
            uint32_t prefix = entries[at] >> 1, rows = seen[prefix].rows;
            row += entries[at] & 1;
            distinct[n_distinct] = prefix;
            n_distinct += !rows;
            seen[prefix].rows = rows + (seen[prefix].last_row != row);
            seen[prefix].last_row = row;
        }
        for (int64_t i = 0; i < n_distinct; i++) {
            pairs[2 * count] = (int32_t)distinct[i];
            pairs[2 * count + 1] = (int32_t)word;
            count += seen[distinct[i]].rows >= min_rows;
            seen[distinct[i]].rows = 0;
        }
    }
    free(seen);
    free(distinct);
    return count;
}

void FM(fm_ngrams_place)(const int32_t *pairs, int64_t count, int64_t *next, int32_t *sorted) {
    for (int64_t i = 0; i < count; i++) memcpy(sorted + 2 * next[pairs[2 * i]]++, pairs + 2 * i, 8);
}
