"""Generative models of text: mixtures of multinomials and n-gram language models."""
