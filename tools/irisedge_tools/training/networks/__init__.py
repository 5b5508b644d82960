"""One module per network: its layers, examples and loss."""
