"""Loading, checking and running the int8 models."""
