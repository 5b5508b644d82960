"""Relate quality to matching: fit the score and the print detector, and measure error against discard."""
