"""The `bellcone` command."""

import sys

from . import _native


def main() -> None:
    sys.exit(_native.main(["bellcone", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
