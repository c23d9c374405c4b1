"""The log loss of a blend of scores (csrc/blend.h)."""

include "../../_dispatch.pxi"

cdef extern from "blend.h" nogil:
    double fm_blend_loss "FM(fm_blend_loss)"(
        const float*, int, int64_t, int64_t, int64_t, const int32_t*, const double*, const double*,
        double*, double*)


def blend_loss(scores, int64_t n_classes, labels, weights, mix):
    """The loss, its gradient and its Hessian. `scores` is (n_models, n_rows, stride)."""
    n_models, n_rows, stride = scores.shape
    gradient, hessian = np.zeros(n_models), np.zeros((n_models, n_models))
    loss = fm_blend_loss(
        floats(scores), n_models, n_rows, n_classes, stride, ints(labels), doubles(weights),
        doubles(mix), doubles(gradient), doubles(hessian),
    )
    return loss, gradient, hessian
