"""What a run solves: the protocol for problems, tables as problems, and paired trials."""
