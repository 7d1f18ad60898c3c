"""The `bann` command, which here can also load plugins written in Python."""

import signal
import sys

from bann import _core


def main() -> int:
    # Python's own handlers would act only once the command had ended.
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    return _core.run_program(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
