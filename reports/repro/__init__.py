"""What became of a repro: once, and at two revisions.

`check.judge` alone gives the verdict, from the attempts and nothing else.
"""
