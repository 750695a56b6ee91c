"""All that runs inside the user's Python, where it is loaded as the package `_redproof`.

- It imports only the standard library and pytest, and runs on Python 3.10.
- Private names of pytest stand in `internals.py`, and of freezegun in `freezegun_patch.py`.
- A test may fake or forbid `os`, `open` and the clocks. What runs between tests holds its own.
- It reports what happened. What that proves is decided outside.
"""
