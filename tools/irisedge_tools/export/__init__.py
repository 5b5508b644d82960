"""From float weights to int8 TFLite models."""
