"""Fitting models by search: to each person, or to whole conditions."""
