"""Drivers for the camera, the illuminator and the panel."""
