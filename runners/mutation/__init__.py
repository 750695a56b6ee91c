"""The mutation gate. Shortcuts propose, and plain pytest confirms.

`session.py` takes the mutants of `scope/`, and asks `incremental/` for their verdicts. What the
cache lacks, `engine.py` leads through `reach/`, `search/` and `confirm/`. Those run in `workers/`,
on `trials/`. Measured times choose the order of work and the shortcut, never a verdict.
"""
