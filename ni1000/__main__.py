"""``python -m ni1000``."""

import sys

from ni1000.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
