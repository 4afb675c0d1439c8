"""Measuring the grounding signal. docs/benchmarks.md has the commands."""
