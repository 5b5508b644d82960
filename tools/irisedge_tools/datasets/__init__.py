"""Labeled images on disk."""
