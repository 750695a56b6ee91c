"""`redproof repro check`: red at one revision, and green at another.

- The checkout and its `.git` are only read. Each revision runs in a `RevisionCopy`.
- The repro and the tests' files are the same at both, so that only the product differs.
- `hook` and `probe` are copied into the user's Python, and import nothing of ours.
"""
