"""Promises about graphs of tasks."""
