"""Promises about what is left after a crash."""
