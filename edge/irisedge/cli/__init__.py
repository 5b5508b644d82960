"""The `irisedge` command: one module per subcommand."""
