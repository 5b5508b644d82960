"""Transformations that vary training images."""
