"""Faults for the wire, files, processes and cancellation, and the sweeps that try every point.

- A fault counts only once it has fired. A sweep with no points, or with an unfired one, fails.
- Time limits use `deadline`, which a frozen clock does not stop.
- Only processes that we started are ended, and no sweep changes the user's own folder.
- Of our packages, only `reports` is imported.
"""
