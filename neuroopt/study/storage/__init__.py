"""A study's folder: the SQLite store of its runs, and the files written beside it."""
