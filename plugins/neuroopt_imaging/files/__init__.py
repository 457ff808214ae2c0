"""Reading, pairing and writing image files."""
