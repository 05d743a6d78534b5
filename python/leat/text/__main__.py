"""`python -m leat.text` is the `leat` command, for its verbs that take texts."""

import sys

from leat._command import main

if __name__ == "__main__":
    sys.exit(main())
