"""Device configuration: one module per group of TOML sections."""
