"""`python -m tarslib` is the `tarslib` command."""

import sys

from tarslib.batch.cli import main

if __name__ == "__main__":
    sys.exit(main())
