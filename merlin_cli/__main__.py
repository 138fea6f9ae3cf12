"""`python -m merlin_cli` is the `merlin-schema` command."""

import sys

from merlin_cli.entry import main

if __name__ == "__main__":
    sys.exit(main())
