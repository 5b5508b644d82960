"""Evaluate models against labels."""
