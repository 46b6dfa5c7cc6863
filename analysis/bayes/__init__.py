"""Hierarchical Bayesian fits, with their diagnostics and cross-validation."""
