"""The command, for an installation by pip. `python -m gemmsmith --prefix` prints where its other files are."""

import os
import signal
import sys

from ._library import prefix


def main() -> None:
    folder = prefix()
    if folder is None or not (folder / "bin" / "gemmsmith").exists():
        sys.exit("gemmsmith: this package was installed without the command")
    if sys.argv[1:] == ["--prefix"]:
        print(folder)
        return
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which the command would inherit
    os.execv(folder / "bin" / "gemmsmith", ["gemmsmith", *sys.argv[1:]])


if __name__ == "__main__":
    main()
