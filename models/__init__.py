"""The shipped models and their manifest; installed as `irisedge.models`."""
