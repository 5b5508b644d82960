"""Data types that every other package shares."""
