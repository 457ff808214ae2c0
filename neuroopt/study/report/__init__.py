"""Showing a study: progress and a table in the terminal, and the page that `writer` makes."""
