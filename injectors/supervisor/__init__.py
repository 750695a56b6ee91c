"""A small process that stands between a test or a command and what it starts. Not public.

It adopts the program's orphans, traces it if asked, and ends them all when its client
goes away, even by SIGKILL. It starts for every `Process`, so it imports little.
"""
