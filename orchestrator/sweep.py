"""`python -m orchestrator.sweep ...` is `python -m orchestrator sweep ...`."""

import sys

from orchestrator.cli.app import main

if __name__ == "__main__":
    sys.exit(main(["sweep", *sys.argv[1:]]))
