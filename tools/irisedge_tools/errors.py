"""Errors of the desktop tools."""

from irisedge.errors import IrisEdgeError


class DataError(IrisEdgeError):
    """A dataset, a row of its label table or one of its images cannot be used."""
