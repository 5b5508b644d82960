"""The face view: find the eyes in a wide frame, and send each through the same pipeline."""
