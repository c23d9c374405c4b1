#include "blend.h"

#include "simd.h"

#define EACH_MODEL(m) for (int m = 0; m < n_models; m++)

FM_INLINE fm_floats blended(const float *scores, int n_models, int64_t plane, const double *mix,
                            int64_t k, int64_t n_classes) {
    fm_floats sum = {0};
    fm_ints class;
    EACH_MODEL(m) sum += (float)mix[m] * fm_load(scores + m * plane + k);
    for (int lane = 0; lane < FM_LANES; lane++) class[lane] = (int32_t)k + lane;
    return fm_select(class < (int32_t)n_classes, sum, fm_splat(-1e30f));
}

double FM(fm_blend_loss)(const float *scores, int n_models, int64_t n_rows, int64_t n_classes,
                         int64_t stride, const int32_t *labels, const double *weights,
                         const double *mix, double *gradient, double *hessian) {
    const int64_t plane = n_rows * stride;
    fm_floats means[n_models], products[n_models][n_models];
    fm_floats lead[n_models]; /* of each class over the true one */
    double loss = 0, mean[n_models];
    for (int64_t row = 0; row < n_rows; row++, scores += stride) {
        fm_floats top = fm_splat(-1e30f), total = {0};
        EACH_MODEL(m) {
            means[m] = fm_splat(0);
            for (int n = 0; n <= m; n++) products[m][n] = fm_splat(0);
        }
        for (int64_t k = 0; k < n_classes; k += FM_LANES)
            top = fm_max(top, blended(scores, n_models, plane, mix, k, n_classes));
        top = fm_max_lanes(top);
        for (int64_t k = 0; k < n_classes; k += FM_LANES) {
            fm_floats share = fm_exp(blended(scores, n_models, plane, mix, k, n_classes) - top);
            total += share;
            EACH_MODEL(m) {
                lead[m] = fm_load(scores + m * plane + k) - scores[m * plane + labels[row]];
                means[m] += share * lead[m];
                for (int n = 0; n <= m; n++) products[m][n] += share * lead[m] * lead[n];
            }
        }
        total = fm_sum_lanes(total);
        double truth = 0, inverse = 1.0 / total[0];
        EACH_MODEL(m) {
            truth += mix[m] * scores[m * plane + labels[row]];
            mean[m] = fm_sum_lanes(means[m])[0] * inverse;
            gradient[m] += weights[row] * mean[m];
            for (int n = 0; n <= m; n++) {
                double covariance = fm_sum_lanes(products[m][n])[0] * inverse - mean[m] * mean[n];
                hessian[n * n_models + m] = hessian[m * n_models + n] += weights[row] * covariance;
            }
        }
        loss += weights[row] * (top[0] + fm_log(total)[0] - truth);
    }
    return loss;
}
