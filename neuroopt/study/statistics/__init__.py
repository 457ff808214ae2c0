"""What a table of runs shows: summaries, tests and a verdict. `analysis` makes them all."""
