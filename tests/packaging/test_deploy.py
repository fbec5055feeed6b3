"""The Compose file and the Helm chart. Debian has neither tool, so their tests run only where they are installed."""

import json
import re
import shutil
import urllib.request

import pytest
import yaml

from tests.support.manual import examples, run_shell
from tests.support.system import BINARY, PATIENCE, ROOT, run

CHART = ROOT / "deploy/helm/nearbound"

needs_helm = pytest.mark.skipif(not shutil.which("helm"), reason="needs helm")
needs_compose = pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")

# The manual's examples. They run up to the point where Docker or a cluster would be needed.
IMAGE, COMPOSE, KUBERNETES = examples("docs/deployment.md", "sh")


def render(values, **options):
    return run("helm", "template", "search", CHART, "--values", "-", input=json.dumps(values), **options)


def test_every_variable_in_deploy_is_a_setting_of_the_server():
    usage = run(BINARY, "serve", "--help").stdout
    text = "".join(path.read_text() for path in (ROOT / "deploy").rglob("*") if path.is_file())
    variables = set(re.findall(r"\bNEARBOUND_([A-Z_]+)", text))
    flags = {flag.upper().replace("-", "_") for flag in re.findall(r"--([a-z-]+)", usage)}
    assert "POSTGRES" in variables and variables - flags == {"KEYS"} and "NEARBOUND_KEYS" in usage


def test_the_chart_has_the_programs_version():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] in run(BINARY, "--version").stdout.split()


@needs_compose
def test_compose_is_valid_only_with_secrets():
    command = ["docker-compose", "--env-file", "/dev/null", "--file", ROOT / "deploy/compose.yaml", "config"]
    refused = run(*command, check=False, env={"POSTGRES_PASSWORD": "p"})
    assert refused.returncode and "NEARBOUND_KEYS" in refused.stderr
    services = yaml.safe_load(run(*command, env={"POSTGRES_PASSWORD": "p", "NEARBOUND_KEYS": "k"}).stdout)["services"]
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", [])] == ["127.0.0.1"] * 2


@needs_helm
def test_the_chart_passes_lint_and_asks_for_what_it_lacks():
    run("helm", "lint", "--strict", CHART, "--set", "image.repository=x,existingSecret=x,tlsSecret=x,train.replicas=1")
    assert "set keys to" in render({"image": {"repository": "x"}, "postgres": "x"}, check=False).stderr
    assert "set image.repository" in render({"existingSecret": "x"}, check=False).stderr


@needs_helm
def test_servers_set_up_as_the_charts_pods_pass_their_probes_and_train(start_server, database, data):
    key = "a-key-that-is-long-enough"
    values = {"image": {"repository": "x"}, "postgres": database, "keys": f"admin:{key}", "train": {"replicas": 1}}
    objects = list(yaml.safe_load_all(render(values).stdout))
    (secret,) = (found["stringData"] for found in objects if found["kind"] == "Secret")

    servers = {}
    for pod in (found["spec"]["template"] for found in objects if found["kind"] == "Deployment"):
        (container,) = pod["spec"]["containers"]
        env = {entry["name"]: entry.get("value") or secret[entry["valueFrom"]["secretKeyRef"]["key"]]
               for entry in container["env"]}
        server = start_server(env=env, postgres=env["NEARBOUND_POSTGRES"], key=key, wait="readinessProbe" in container)
        servers[pod["metadata"]["labels"]["app.kubernetes.io/component"]] = server
        for probe in (setting for name, setting in container.items() if name.endswith("Probe")):
            with urllib.request.urlopen(server.url + probe["httpGet"]["path"], timeout=PATIENCE) as reply:
                assert reply.status == 200

    assert data.create(servers["serve"].client).train().activated
    assert "job started" in servers["train"].log and "job started" not in servers["serve"].log


def test_the_manuals_container_gets_a_key_that_its_client_has(start_server):
    docker = 'docker() { if [[ $1 == build ]]; then test -f "$3"; else echo "$4" "${!4}" "$NEARBOUND_API_KEY"; fi; }\n'
    variable, keys, key = run_shell(docker + IMAGE, cwd=ROOT).stdout.split()
    assert start_server(env={variable: keys}, key=key).client.create_collection("items", 1).count() == 0


@needs_compose
def test_the_manuals_secrets_complete_the_compose_file(tmp_path):
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    shown = run_shell('docker() { docker-compose "$2" "$3" config; }\n' + COMPOSE, cwd=tmp_path).stdout
    secrets = re.findall(r"[0-9a-f]{48}", (tmp_path / "deploy/.env").read_text())
    assert len(secrets) == 2 and all(secret in shown for secret in secrets)


@needs_helm
@pytest.mark.skipif(not shutil.which("kubectl"), reason="needs kubectl")
def test_the_manuals_secret_is_the_one_that_the_chart_reads():
    offline = '''kubectl() { command kubectl "$@" --dry-run=client --output yaml; echo ---; }
                 helm() { command helm template "${@:2}"; }\n'''
    secret, *objects = filter(None, yaml.safe_load_all(
        run_shell(offline + KUBERNETES, cwd=ROOT, env={"KUBECONFIG": "/dev/null"}).stdout))
    [pod] = [found["spec"]["template"]["spec"] for found in objects if found["kind"] == "Deployment"]
    read = [entry["valueFrom"]["secretKeyRef"] for entry in pod["containers"][0]["env"]
            if "secretKeyRef" in entry.get("valueFrom", {})]
    assert {(each["name"], each["key"]) for each in read} == {
        (secret["metadata"]["name"], key) for key in secret["data"]}
