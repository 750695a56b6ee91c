"""`python -m redproof.runners` is the `redproof` command."""

import sys

from redproof.runners.cli import main

if __name__ == "__main__":
    sys.exit(main())
