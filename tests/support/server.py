"""A real `nearbound serve` process."""

import json
import re
import select
import signal
import subprocess
import threading
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import nearbound
from tests.support.system import BINARY, PATIENCE, environment, run, wait_until


class Server:
    """Keeps its store and its ports from one `start` to the next.

    folder: holds the SQLite store, as `data`.
    flags: extra arguments of `serve`. Like `env`, they may be changed between starts.
    postgres: a URL to use instead of SQLite.
    limits: soft resource limits by prlimit's names, such as {"fsize": 1 << 20}.
    key, tls: what `client`, `connect` and (the key alone) `cli` present.
    program: the command that stands for `nearbound`.
    """

    def __init__(self, folder, *flags, postgres=None, env=None, limits=None, key="", tls=None, program=(BINARY,)):
        self.data = folder / "data"
        self.flags = list(flags)
        self.postgres = postgres
        self.env = dict(env or {})
        self.limits = dict(limits or {})
        self.key = key
        self.tls = tls
        self.program = list(program)
        self.address = self.http_address = "127.0.0.1:0"
        self.process = None
        self._client = None
        self._lines = []
        self._log_reader = None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def start(self, wait=True):
        assert not self.running, "the server is running already"
        settings = {"--listen": self.address, "--http": self.http_address,
                    **({"--postgres": self.postgres} if self.postgres else {"--data": self.data})}
        defaults = [part for name, value in settings.items() if name not in self.flags for part in (name, value)]
        limits = [f"--{name}={value}:" for name, value in self.limits.items()]
        command = [*(["prlimit", *limits] if limits else []), *self.program, "serve", *defaults, *self.flags]
        # The log goes through a pipe, which a limit on file size does not reach.
        self.process = subprocess.Popen([str(part) for part in command], env=environment(self.env), errors="replace",
                                        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self._log_reader = threading.Thread(target=self._read_log, args=[self.process.stderr], daemon=True)
        self._log_reader.start()
        line = self.process.stdout.readline() if select.select([self.process.stdout], [], [], PATIENCE)[0] else ""
        listening = re.fullmatch(r"listening grpc=(\S+) http=(\S*)\n", line)
        assert listening, f"the server printed {line!r} and exited with {self.kill()}\n{self.log}"
        self.address, self.http_address = listening.groups()
        return self.wait_until_ready() if wait else self

    def _read_log(self, stream):
        with stream:
            for line in stream:
                self._lines.append(line)

    def wait_until_ready(self):
        def ready():
            assert self.running, f"the server exited with {self.process.returncode}\n{self.log}"
            return self.client.ready()

        wait_until(ready, f"the server at {self.address} to be ready")
        return self

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    @property
    def log(self):
        """Standard error so far, over all starts."""
        return "".join(self._lines)

    @property
    def url(self):
        return f"{'https' if self.tls else 'http'}://{self.http_address}"

    @property
    def sanitized(self):
        """Whether a sanitizer's own memory makes the process's meaningless."""
        terabytes_of_address_space = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[0]) >> 28
        return terabytes_of_address_space > 0

    def anonymous_bytes(self):
        """What the memory limit bounds: all but the pages of files, which the kernel can evict."""
        return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) << 10

    @contextmanager
    def watching_memory(self):
        """Yields a list whose one element is the peak of `anonymous_bytes` so far."""
        peak = [self.anonymous_bytes()]
        done = threading.Event()

        def watch():
            while not done.wait(0.002):
                peak[0] = max(peak[0], self.anonymous_bytes())

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield peak
        finally:
            done.set()
            watcher.join()

    def metrics(self):
        """Each sample, by its name and labels as printed."""
        with urllib.request.urlopen(f"{self.url}/metrics") as reply:
            samples = [line.rpartition(" ") for line in reply.read().decode().splitlines() if not line.startswith("#")]
        return {name: float(value) for name, _, value in samples}

    @property
    def client(self):
        """A client that lasts, with its tokens, across restarts."""
        if self._client is None:
            self._client = self.connect()
        return self._client

    def connect(self, **settings):
        """A new client, which has no tokens yet."""
        return nearbound.Client(self.address, **{"key": self.key, "tls": self.tls, "timeout": PATIENCE, **settings})

    def cli(self, *arguments, env=None, **options):
        """Runs a client command against this server. `check=False` allows it to fail; `input=` feeds it."""
        settings = {"NEARBOUND_SERVER": self.address, **({"NEARBOUND_API_KEY": self.key} if self.key else {})}
        return run(*self.program, *arguments, env=settings | (env or {}), **options)

    def cli_json(self, *arguments, **options):
        """Runs a command with --json, and returns a list with each line that it printed, parsed."""
        return [json.loads(line) for line in self.cli(*arguments, "--json", **options).stdout.split("\n") if line]

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self):
        """Returns the exit code."""
        code = self.process.wait(PATIENCE)
        self._log_reader.join(PATIENCE)
        self.process.stdout.close()
        return code

    def stop(self):
        """Asks the server to end, and checks that it does so cleanly."""
        self.signal(signal.SIGTERM)
        assert self.wait() == 0, f"the server exited with {self.process.returncode}\n{self.log}"

    def kill(self):
        self.signal(signal.SIGKILL)
        return self.wait()

    def restart(self, wait=True):
        if self.running:
            self.stop()
        return self.start(wait)

    def close(self):
        if self._client is not None:
            self._client.close()
            self._client = None
        if self.process is not None:
            self.kill()
