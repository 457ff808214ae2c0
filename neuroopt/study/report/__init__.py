"""A study's report: one self-contained page, and its figures and tables as files."""

from neuroopt.study.report.writer import write_report

__all__ = ["write_report"]
