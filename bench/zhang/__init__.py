"""CR-MR (Zhang, Wang and Wang 2016): the paper's comparison, and where the method helps."""
