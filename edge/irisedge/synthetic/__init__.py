"""Synthetic near-infrared eyes and faces of known geometry, for the demo, the tests, the docs and training."""
