"""The results of `redproof cases`, and their console, JSON and JUnit forms."""
