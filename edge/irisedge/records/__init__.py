"""Stored captures: their schema, the store, and export formats."""
