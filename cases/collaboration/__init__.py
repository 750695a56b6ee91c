"""Promises about agents that work together."""
