"""One module per command: arguments in, text out, no logic."""
