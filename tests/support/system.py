"""Paths, ports and waiting."""

import os
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("NEARBOUND_BINARY", ROOT / "build/nearbound")).resolve()

# Generous, as it only bounds how long a broken test takes to fail.
PATIENCE = 120


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """Returns the first true result of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.02)
    return result


def run(*command, check=True, env=None, timeout=PATIENCE, **options):
    """Runs a program and captures its text. With `check`, a failure shows that text."""
    # With these, Python calls fork() in place of vfork(), and that can hang in gRPC's fork handlers.
    assert not options.keys() & {"user", "group", "extra_groups", "preexec_fn"}, "use setpriv or prlimit instead"
    options.setdefault("text", True)
    done = subprocess.run([str(part) for part in command], capture_output=True, env=environment(env), timeout=timeout,
                          **options)
    assert not check or done.returncode == 0, f"{done.args} exited with {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def environment(extra=None):
    """The developer's own NEARBOUND_ settings must not lead a test to a real server or database."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NEARBOUND_")}
    return inherited | {name: str(value) for name, value in (extra or {}).items()}


def make_certificate(name, certificate, key, *options, cwd=None):
    """Self-signed, unless `options` for `openssl req` name an authority."""
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
        f"/CN={name}", "-out", certificate, "-keyout", key, *options, cwd=cwd)
