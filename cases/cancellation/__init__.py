"""Promises about stopping a task."""
