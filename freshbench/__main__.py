"""`python -m freshbench`."""

import sys
from pathlib import Path

# -m puts the current folder first on the path, where a user's `protocol.py` would shadow our package.
if Path(sys.path[0]) != Path(__file__).parent.parent and not sys.flags.safe_path:
    del sys.path[0]

from freshbench.cli import main

main()
