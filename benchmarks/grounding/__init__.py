"""Measuring the grounding signal. docs/checker.md has the commands."""
