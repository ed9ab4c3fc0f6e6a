"""Measures threadsift beside its peers, and beside bare inference."""
