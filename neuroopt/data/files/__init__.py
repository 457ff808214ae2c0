"""Read tables as people save them: cells first, then the header, then what each column is."""
