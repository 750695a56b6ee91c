"""FAULTS names the faults and the habits of the switchable agent that are on."""

import os

on = set(os.environ.get("FAULTS", "").split()).__contains__
