"""Promises about how a task is accepted, and how it ends."""
