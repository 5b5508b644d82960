"""On-device latency."""
