"""The receipt of `redproof verify`, and its summary.

Users keep receipts, so a new field needs a default. A result is the worst of its stages'.
"""
