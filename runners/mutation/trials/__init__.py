"""Run tests in one worker's copy of the project, within limits, and say how they fared.

What an outcome proves is decided by the phases. Only processes that we started are ever signalled.
"""
