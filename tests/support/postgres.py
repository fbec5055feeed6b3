"""A private PostgreSQL, run from the system's own programs."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.system import PATIENCE, free_port, run, wait_until

# PostgreSQL refuses to run as root.
AS_OWNER = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"] if os.geteuid() == 0 else []


def _signal_all(processes, number):
    for process in processes:
        with suppress(ProcessLookupError):
            os.kill(process, number)


class Postgres:
    """Lives in a temporary folder and listens on a free loopback port. `settings` go into postgresql.conf.

    Given a `primary`, it is that one's streaming standby.
    """

    def __init__(self, primary=None, programs=None, **settings):
        self._primary = primary
        self._programs = Path(programs or run("pg_config", "--bindir").stdout.strip())
        self._folder = Path(tempfile.mkdtemp(prefix="nearbound-postgres-"))
        self._data = self._folder / "data"
        self._password = primary._password if primary else secrets.token_hex(12)
        self._settings = settings
        self.port = free_port()
        self.running = False

    def __enter__(self):
        password_file = self._folder / "password"
        password_file.write_text(self._password)
        if AS_OWNER:
            for path in (self._folder, password_file):
                shutil.chown(path, "postgres", "postgres")
        if self._primary:
            self._as_owner("pg_basebackup", "--no-sync", "--checkpoint=fast", "--write-recovery-conf",
                           "--dbname", self._primary.url())
        else:
            self._as_owner("initdb", "--no-sync", "--auth=scram-sha-256", "--username=nearbound", "--encoding=UTF8",
                           "--no-locale", f"--pwfile={password_file}")
        # Without fsync, data outlives a crash of PostgreSQL, though not one of the machine.
        settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": "", "fsync": "off",
                    "max_connections": 200, **self._settings}
        with (self._data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop("immediate")
        shutil.rmtree(self._folder)

    def _as_owner(self, program, *arguments):
        return run(*AS_OWNER, self._programs / program, "--pgdata", self._data, *arguments, cwd=self._folder)

    def start(self):
        if not self.running:
            self._as_owner("pg_ctl", "start", "--wait", "--log", self._folder / "log")
            self.running = True

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash."""
        if self.running:
            self._as_owner("pg_ctl", "stop", "--wait", "--mode", mode)
            self.running = False

    def promote(self):
        self._as_owner("pg_ctl", "promote", "--wait")

    @contextmanager
    def frozen(self):
        """Stops every process of this PostgreSQL, which then neither answers nor closes its sockets."""
        parent = int((self._data / "postmaster.pid").read_text().split()[0])
        os.kill(parent, signal.SIGSTOP)
        processes = [parent]
        try:
            processes += map(int, run("pgrep", "--parent", parent).stdout.split())
            _signal_all(processes, signal.SIGSTOP)
            yield
        finally:
            _signal_all(processes, signal.SIGCONT)

    @contextmanager
    def holding(self, url, statement):
        """Keeps a transaction open that has run `statement`."""
        command = [self._programs / "psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", url]
        with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as session:
            print(f"BEGIN; {statement}; SET application_name = holder;", file=session.stdin, flush=True)
            wait_until(lambda: self.sql(url, "SELECT 1 FROM pg_stat_activity WHERE application_name = 'holder'"))
            yield

    @contextmanager
    def pooler(self, url, **settings):
        """Yields a URL of the same database through PgBouncer, with `settings`."""
        port = free_port()
        users, config = self._folder / f"users-{port}", self._folder / f"pgbouncer-{port}.ini"
        users.write_text(f'"nearbound" "{self._password}"\n')
        settings = {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": "", "auth_file": users,
                    "auth_type": "scram-sha-256", **settings}
        config.write_text(f"[databases]\n* = host=127.0.0.1 port={self.port}\n[pgbouncer]\n"
                          + "".join(f"{name} = {value}\n" for name, value in settings.items()))

        def listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        process = subprocess.Popen([*AS_OWNER, "/usr/sbin/pgbouncer", "--quiet", config])
        try:
            wait_until(listening, "PgBouncer")
            yield url.replace(f":{self.port}/", f":{port}/")
        finally:
            process.kill()
            process.wait(PATIENCE)

    def copy_files(self):
        """Stops for a moment to copy every database, and returns what `restore_files` takes."""
        self.stop()
        copy = self._folder / f"copy-{secrets.token_hex(4)}"
        run("cp", "--archive", self._data, copy)
        self.start()
        return copy

    def restore_files(self, copy):
        """Goes back to the moment of the copy, as a recovery or a failover to a lagging standby does."""
        self.stop("immediate")
        shutil.rmtree(self._data)
        copy.rename(self._data)
        self.start()

    def url(self, name="postgres"):
        return f"postgresql://nearbound:{self._password}@127.0.0.1:{self.port}/{name}"

    def sql(self, url, statement):
        """Returns the rows as text, with | between columns."""
        return run(self._programs / "psql", "--no-psqlrc", "--no-align", "--tuples-only", "--command", statement,
                   url).stdout.strip()

    def dump(self, url, file):
        run(self._programs / "pg_dump", "--no-owner", "--file", file, url)

    def load(self, url, dump):
        run(self._programs / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file", dump, url)

    def create_database(self):
        """Returns the URL of a new, empty database."""
        name = f"test_{secrets.token_hex(4)}"
        self.sql(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_database(self, url):
        self.sql(self.url(), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
