"""Image processing: pure functions of arrays, and the pipeline that chains them."""
