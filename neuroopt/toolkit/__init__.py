"""What optimizers share and a run does not need: compiled loops, random numbers, step sizes."""
