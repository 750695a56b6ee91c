"""Run the cases on a target, and gather their verdicts.

- No case runs until the target has done an ordinary task with each of its tools (`preflight`).
- The cases run in a pytest of their own, with none of the user's settings or plugins (`run`).
- A run is whole only if every selected case has a verdict (`collector`).
"""
