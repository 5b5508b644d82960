"""The HTTP service: capture API, kiosk page and monitoring."""
