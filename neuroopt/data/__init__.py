"""Data sets, file readers, preprocessing, splits and held-out metrics."""
