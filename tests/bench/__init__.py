"""Measures speed and memory, as ratios from one interleaved run."""
