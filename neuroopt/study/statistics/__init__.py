"""What a table of runs shows: summaries, significance tests, and a verdict in plain words."""

from neuroopt.study.statistics.analysis import Analysis, analyse

__all__ = ["Analysis", "analyse"]
