"""What the user asked for: settings, the TOML study file, and grids spelled out."""
