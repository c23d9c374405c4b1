"""One contract for every estimator: the inputs that trip up text classifiers."""
