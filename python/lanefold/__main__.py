"""The `lanefold` command. `convert` is Python, and the others are the C program in this folder."""

import os
import sys

from . import _convert


def main() -> int:
    if sys.argv[1:2] == ["convert"]:
        return _convert.main(sys.argv[2:])
    os.execv(os.path.join(os.path.dirname(__file__), "lanefold"), ["lanefold", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
