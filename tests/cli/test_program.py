"""`serve`, `demo`, and how client commands reach a server."""

import json
import re
import signal
import socket
import urllib.request
from pathlib import Path

import pytest

import nearbound
from tests.cli.terminal import on_terminal
from tests.support.system import BINARY, free_port, make_certificate, run

ANY_PORTS = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]


def test_version():
    assert re.fullmatch(r"nearbound \d+\.\d+\.\d+\n", run(BINARY, "--version").stdout)


def test_a_flag_beats_the_environment_which_beats_the_file(start_server):
    Path("settings.toml").write_text('# Ours.\nlog-format = "json"\nlog_level = "info"\nmemory-limit = "1.5 GB"\n')
    for flags, env, is_json in [([], {}, True), ([], {"NEARBOUND_LOG_FORMAT": "text"}, False),
                                (["--log-format", "json"], {"NEARBOUND_LOG_FORMAT": "text"}, True)]:
        server = start_server(*flags, env={"NEARBOUND_CONFIG": "settings.toml", **env})
        server.stop()
        assert server.log and server.log.startswith("{") == is_json


@pytest.mark.parametrize("flags, env, message", [
    (["--memory-limit", "lots"], {}, "512MB"),
    (["--keys", "admin:secret"], {}, "--keys"),
    (["--postgres", "host=/nonexistent"], {}, "not both"),
    ([], {"NEARBOUND_THREADS": "two"}, "NEARBOUND_THREADS"),
    (["--config", "typo.toml"], {}, '"thread" is not a setting'),
    (["--config", "absent.toml"], {}, "absent.toml"),
])
def test_a_bad_setting_is_named(flags, env, message):
    Path("typo.toml").write_text("thread = 2\n")
    done = run(BINARY, "serve", "--data", "data", *ANY_PORTS, *flags, env=env, check=False)
    assert done.returncode in (1, 2) and message in done.stderr and "secret" not in done.stderr
    assert not Path("data").exists()


def test_serves_without_http_until_interrupted(start_server):
    server = start_server("--http", "")
    assert server.http_address == ""
    assert run(BINARY, "--server", server.address, "health").stdout == "SERVING\n"
    server.signal(signal.SIGINT)
    assert server.process.stdout.read() == "" and server.wait() == 0


def test_gives_up_on_a_closed_port_and_on_a_silent_one(refusal):
    closed = f"127.0.0.1:{free_port()}"
    assert f"UNAVAILABLE: {closed}" in refusal("describe", "c", "--server", closed, "--retry", 0.1)
    assert "UNAVAILABLE" in refusal("health", "--server", closed)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "UNAVAILABLE" in refusal("collections", "list", "--server", f"127.0.0.1:{silent.getsockname()[1]}",
                                        "--retry", 0, timeout=15)


def test_keys_and_mutual_tls(start_server):
    make_certificate("t", "cert.pem", "key.pem", "-addext", "subjectAltName=DNS:nearbound.test")
    key = "0123456789abcdef0123456789abcdef"
    Path("key").write_text(key + "\n")
    server = start_server("--tls-certificate", "cert.pem", "--tls-key", "key.pem", "--tls-client-ca", "cert.pem",
                          env={"NEARBOUND_KEYS": f"read:{key}"},
                          tls=nearbound.Tls("cert.pem", "cert.pem", "key.pem", "nearbound.test"))

    def outcome(*flags, **env):
        return server.cli("collections", "list", "--retry", 0, *flags, env=env, check=False)

    trust = ["--tls-ca", "cert.pem", "--tls-server-name", "nearbound.test"]
    mutual = [*trust, "--tls-client-certificate", "cert.pem", "--tls-client-key", "key.pem"]
    assert outcome(*mutual, NEARBOUND_API_KEY=key).returncode == 0
    assert outcome(*mutual, "--api-key-file", "key", NEARBOUND_API_KEY="wrong").returncode == 0
    assert "UNAUTHENTICATED" in outcome(*mutual).stderr
    for flags in [], ["--tls"], trust:
        assert "UNAVAILABLE" in outcome(*flags, NEARBOUND_API_KEY=key).stderr


def test_the_demo_exits_when_piped_and_serves_on_a_terminal(tmp_path, server):
    taken_ports = ["--listen", server.address, "--http", server.http_address]
    done = run(BINARY, "demo", "--items", 1000, *taken_ports, env={"TMPDIR": tmp_path})
    piped = done.stdout + done.stderr
    before, after = map(float, re.search(r"([\d.]+)% before, ([\d.]+)% after", piped).groups())
    assert 50 < before <= after and "http://" not in piped and done.stderr == ""

    def visit(shown):
        with urllib.request.urlopen(re.search(r"http://\S+", shown)[0]) as page:
            assert b"<html" in page.read()
        [item] = json.loads(run(BINARY, "get", "fashion", 0, "--json", "--server", shown.split()[-1]).stdout)["items"]
        assert item["metadata"]["label"] == "Ankle boot"

    on_terminal("demo", "--items", "100", *ANY_PORTS, env={"TMPDIR": tmp_path}, until=rb"--server \S+\r\n", then=visit)
    assert not list(tmp_path.iterdir())


def test_the_cpp_manuals_example(start_server):
    assert run(BINARY.with_name("client_example"), start_server().address).stdout == "near 1\nfar 5\n"
