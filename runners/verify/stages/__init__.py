"""A file for each kind of stage.

A stage is a function of a `Release` and a `Work`, listed in `session`. It raises AbsentError if the
project has nothing for it.
"""
