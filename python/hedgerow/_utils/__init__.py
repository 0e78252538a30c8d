"""Utilities that depend on nothing in hedgerow but the compiled core."""
