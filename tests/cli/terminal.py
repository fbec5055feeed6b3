"""Runs the program on a terminal."""

import contextlib
import os
import pty
import re
import signal
import subprocess

from tests.support.system import BINARY, PATIENCE, environment


def on_terminal(*arguments, env=None, until=None, then=None):
    """Returns all that it printed. Once that matches `until`, it is passed to `then` and the program gets Ctrl-C."""
    ours, theirs = pty.openpty()
    with subprocess.Popen([BINARY, *arguments], stdout=theirs, stderr=theirs, env=environment(env)) as process:
        os.close(theirs)
        shown = b""
        try:
            # Reading fails once the program has closed its end.
            with contextlib.suppress(OSError):
                while not (until and re.search(until, shown)):
                    shown += os.read(ours, 4096)
                then(shown.decode())
                process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE) == 0, shown
        finally:
            process.kill()
            os.close(ours)
    return shown.decode()
