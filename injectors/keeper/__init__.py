"""A small process that stands between a test and the program it starts. Not public.

It adopts the program's orphans, traces it if asked, and ends them all when the test's process
goes away, even by SIGKILL. It starts for every `Process`, so it imports little.
"""
