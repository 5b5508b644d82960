"""Captures: the loop, best-frame selection, guidance, and the devices that supply frames."""
