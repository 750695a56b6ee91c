"""What the phases share: the facts of reach, the ways to run a test, and the workers' calls.

Nothing here starts a process or reads a file.
"""
