"""What the classifiers that apply Bayes' rule to a model of each class's text share."""
