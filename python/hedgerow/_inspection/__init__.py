"""Column importance for fitted forests."""
