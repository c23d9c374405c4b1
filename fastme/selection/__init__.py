"""Term scores, marginal relevance and the context graph (Zhang, Wang and Wang 2016)."""
