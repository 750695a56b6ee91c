"""Faults for the wire, files, processes and cancellation, and the sweeps that try every point."""
