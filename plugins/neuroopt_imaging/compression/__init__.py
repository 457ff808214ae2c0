"""Coding image blocks with a network that has a narrow hidden layer."""
