"""Studies: many optimizers on many problems, in paired runs under one budget.

`runner.compare` takes a study through the folders in turn: specification, planning (which tries out
the problems), running and storage. `results` reads it back for the statistics and the report.
"""
