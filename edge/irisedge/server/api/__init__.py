"""The HTTP API for programs. docs/api.md is its manual."""
