"""`python -m leat` is the `leat` command."""

import sys

from leat._command import main

if __name__ == "__main__":
    sys.exit(main())
