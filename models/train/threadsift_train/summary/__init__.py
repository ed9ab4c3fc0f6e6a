"""Trains the thread summarisers, and measures them against baselines."""
