"""Desktop tools: train, convert, quantize and evaluate the models that irisedge runs."""
