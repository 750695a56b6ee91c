"""The results of `redproof cases`, and their console, HTML, JSON and JUnit forms.

- `results` is the stored JSON, version 1: a new field needs a default. It also gives the exit code.
- Every form takes its words for verdicts and findings from `words`.
- What a target said is text in every form, and never markup or a terminal's control.
"""
