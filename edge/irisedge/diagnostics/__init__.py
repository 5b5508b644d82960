"""Health checks, file inspection and benchmarks."""
