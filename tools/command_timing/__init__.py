"""The measurements of `time_commands.py`."""
