"""Promises about reading streams, tool calls, files and citations."""
