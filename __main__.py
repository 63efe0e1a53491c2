"""The process of the `deltaview` command."""

import atexit
import gc
import sys

from deltaview.tools import cli


def main() -> None:
    gc.freeze()  # a short command mostly imports, which makes many objects and no garbage
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # the last collection would only free what the system is about to
    sys.setswitchinterval(0.0005)  # the threads that feed the compiler and the driver need many brief turns
    cli.main()


if __name__ == "__main__":
    main()
