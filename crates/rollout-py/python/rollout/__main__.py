"""The `rollout` command, which is also `python -m rollout`."""

import os
import signal
import sys

from . import _native


def main() -> int:
    """Runs the command as the native program does, and gives its exit status."""
    # The command handles Ctrl-C itself. Python's handler would be called too, and would raise
    # KeyboardInterrupt after the orderly stop.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Were a standard stream closed, the next file to be opened would get what is printed to it.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    return _native.command(["rollout", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
