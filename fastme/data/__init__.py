"""The training set: token batches, labels, weights and folds. It knows no model."""
