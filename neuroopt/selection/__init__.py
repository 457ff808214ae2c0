"""Choosing a network's inputs, layer sizes and activation, as a problem for any optimizer."""
