#include "bundles.h"

#include "doubles.h"

void FM(fm_bundle)(fm_rows lines, fm_bundles bundles) {
    for (int64_t b = 0; b < bundles.count; b++) {
        int64_t length = (bundles.offsets[b + 1] - bundles.offsets[b]) / FM_BUNDLE;
        for (int lane = 0; lane < FM_BUNDLE; lane++) {
            const int32_t *from = lines.columns + lines.starts[b * FM_BUNDLE + lane];
            uint16_t *to = bundles.indices + bundles.offsets[b] + lane;
            for (int64_t i = 0; i < length; i++) to[i * FM_BUNDLE] = (uint16_t)from[i];
        }
    }
}

FM_NO_GATHERS
void FM(fm_bundled_sums)(fm_rows lines, fm_bundles bundles, int64_t first, int64_t last,
                         const double *table, double *out) {
    for (int64_t b = first / FM_BUNDLE; b * FM_BUNDLE < last; b++) {
        double sums[FM_BUNDLE] = {0};
        int64_t done = 0;
        if (b < bundles.count) {
            const uint16_t *at = bundles.indices + bundles.offsets[b];
            const uint16_t *end = bundles.indices + bundles.offsets[b + 1];
            done = (end - at) / FM_BUNDLE;
            for (; at < end; at += FM_BUNDLE)
                for (int lane = 0; lane < FM_BUNDLE; lane++) sums[lane] += table[at[lane]];
        }
#pragma GCC unroll 8
        for (int lane = 0; lane < FM_BUNDLE; lane++) {
            int64_t line = b * FM_BUNDLE + lane;
            if (FM_UNLIKELY(line < first || line >= last)) continue;
            for (int64_t at = lines.starts[line] + done; at < lines.ends[line]; at++)
                sums[lane] += table[lines.columns[at]];
            out[line - first] = sums[lane];
        }
    }
}
