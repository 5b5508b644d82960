"""The subject's page and the operator's console."""
