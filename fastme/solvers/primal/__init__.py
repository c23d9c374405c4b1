"""Solvers that step on the whole gradient: GIS, IIS and L-BFGS."""
