"""From log-likelihoods to the scores of Bayes' rule, as `GenerativeModel.posterior` has them."""

import numpy as np

from fastme.execution.threads import Workers
from fastme.models.bayes.model import GenerativeModel
from fastme.models.explain.credits import Credits
from fastme.models.explain.row import Row


def with_priors(
    model: GenerativeModel, row: Row, contrast: np.ndarray, likelihood: Credits
) -> Credits:
    evidence, prior = model.evidence(row.texts, Workers(1)), model.log_priors @ contrast
    known, unknown = int(evidence.known[0]), int(evidence.unknown[0])
    if known <= 0:
        return Credits(prior)
    joint = Credits(likelihood.bias + prior, likelihood.parts)
    return joint.times(known / (known + unknown)) if model.tempered else joint
