"""What plugins share and a run does not need: compiled loops, random numbers, steps, files."""
