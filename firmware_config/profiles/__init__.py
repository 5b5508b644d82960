"""The camera profiles; installed as `irisedge.profiles`."""
