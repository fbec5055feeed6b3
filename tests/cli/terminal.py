"""Runs the program on a terminal."""

import os
import pty
import re
import signal
import subprocess

from tests.support.system import BINARY, PATIENCE, environment


def read(terminal):
    try:
        return os.read(terminal, 4096)
    except OSError:  # The program has closed its end.
        return b""


def on_terminal(*arguments, env=None, until=None, then=None):
    """Returns all that it printed. Once that matches `until`, it is passed to `then` and the program gets Ctrl-C."""
    ours, theirs = pty.openpty()
    with subprocess.Popen([BINARY, *arguments], stdout=theirs, stderr=theirs, env=environment(env)) as process:
        os.close(theirs)
        shown = b""
        try:
            while piece := read(ours):
                shown += piece
                if until and re.search(until, shown):
                    then(shown.decode())
                    process.send_signal(signal.SIGINT)
                    until = None
            assert process.wait(PATIENCE) == 0, shown
        finally:
            process.kill()
            os.close(ours)
    return shown.decode()
