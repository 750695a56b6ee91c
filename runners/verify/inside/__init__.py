"""Code that runs in the processes of a stage, where its deadline applies.

`load`, `pin` and `pytest_log` run in the clean environment, and so import nothing of ours.
"""
