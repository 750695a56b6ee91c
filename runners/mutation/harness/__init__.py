"""The part of the engine that runs inside the project's pytest process.

It is loaded under another name, so that it stays unmutated when redproof is the subject. That is
why its imports are relative, and why it imports nothing else of ours.
"""
