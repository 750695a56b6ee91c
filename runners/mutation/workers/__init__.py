"""The processes that do the work, and the controller's side of them.

A worker answers one call at a time. One that is lost is replaced, and one whose controller dies
cleans up by itself.
"""
