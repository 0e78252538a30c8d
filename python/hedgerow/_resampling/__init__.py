"""Samples, resampling draws, and the base classes of schemes and statistics."""
