#!/usr/bin/env python3
"""Starts `kubectl pfx-trace`. Its code lies beside this file or, once installed, under share/."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.dont_write_bytecode = True
    sys.path.insert(1, str(Path(__file__).resolve().parents[1] / "share/pfx-trace"))
    from pfx_kubectl.main import main
    sys.exit(main(sys.argv[1:]))
