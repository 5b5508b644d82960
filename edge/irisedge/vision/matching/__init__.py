"""Iris codes after Daugman: the encoder, and the distance between two codes."""
