"""The results of a mutation run, the gate's policy, and their console and file forms."""
