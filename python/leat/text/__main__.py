"""`python -m leat.text` is the `leat` command, for its verbs `embed` and `rerank`."""

import sys

from leat._command import main

if __name__ == "__main__":
    sys.exit(main())
