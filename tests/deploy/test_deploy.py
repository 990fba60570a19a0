"""What can be checked of deploy/ without Docker, Kubernetes or Grafana."""

import json
import re
import subprocess
import time
from contextlib import closing
from pathlib import Path

import httpx2
import pytest
import yaml
from kubernetes_validate import validate
from redis import AuthenticationError
from redis.exceptions import NoPermissionError

from bench.mediamtx import free_port, is_listening
from doorpost.redis.connection import connect
from doorpost.settings import load_settings
from events.consumer_groups import ConsumerGroup
from tests.support.records import passed
from tests.support.servers import RedisServer, program
from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def output(name, *arguments):
    return subprocess.check_output([program(name), *arguments], text=True)


def test_each_alert_fires_when_it_should_and_has_its_cure_in_the_docs():
    output("promtool", "test", "rules", Path(__file__).with_name("alerts_test.yml"))
    output("promtool", "check", "config", "--syntax-only", DEPLOY / "monitoring/prometheus.yml")
    alerts = set(re.findall(r"alert: (\w+)", (DEPLOY / "monitoring/alerts.yml").read_text()))
    assert alerts == set(
        re.findall(r"alertname: (\w+)", Path(__file__).with_name("alerts_test.yml").read_text())
    )
    assert all(f"| `{name}` |" in (ROOT / "docs/deployment.md").read_text() for name in alerts)


def test_prometheus_has_data_from_the_demo_for_every_query(doorpost, tmp_path):
    dashboard = json.loads((DEPLOY / "monitoring/grafana/dashboard.json").read_text())
    queries = {
        target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", ())
    }
    queries |= set(re.findall(r"doorpost_\w+", (DEPLOY / "monitoring/alerts.yml").read_text()))
    ours, theirs = free_port(), free_port()
    scraping = {
        "job_name": "doorpost",
        "scrape_interval": "1s",
        "static_configs": [{"targets": [f"127.0.0.1:{ours}"]}],
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [scraping]}))
    command = [
        program("prometheus"),
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=series",
        f"--web.listen-address=127.0.0.1:{theirs}",
    ]

    def all_answered():
        for query in list(queries):
            reply = httpx2.get(
                f"http://127.0.0.1:{theirs}/api/v1/query",
                params={"query": query.replace("$__rate_interval", "1m")},
                trust_env=False,
            )
            if reply.is_success and any(
                each["value"][1] != "NaN" for each in reply.json()["data"]["result"]
            ):
                queries.remove(query)
        time.sleep(0.5)
        return not queries

    doorpost.env["DOORPOST_HTTP__PORT"] = str(ours)
    with doorpost.running("demo"), subprocess.Popen(command, cwd=tmp_path) as prometheus:
        try:
            wait_until(lambda: is_listening(theirs))
            wait_until(all_answered)
        finally:
            prometheus.kill()
            print("Without data:", queries)


def test_consumers_can_read_events_and_no_face(doorpost, tmp_path):
    subprocess.run([DEPLOY / "make-secrets.sh", secrets := tmp_path / "secrets"], check=True)
    lines = (DEPLOY / "redis.conf").read_text(), f"aclfile {secrets}/redis.acl"
    with closing(RedisServer(tmp_path / "redis", *lines, binary=program("redis-server"))) as server:
        doorpost.env |= {
            "DOORPOST_REDIS_URL": server.url,
            "DOORPOST_REDIS_PASSWORD_FILE": str(secrets / "redis-password"),
        }
        doorpost.enrol(2)
        doorpost("doctor")
        passed(
            connect(server.url, 10, (secrets / "redis-password").read_text()),
            "s2",
            "2026-03-02T08:00",
        )
        with pytest.raises(AuthenticationError):
            server.client().ping()

        consumer = connect(
            server.url.replace("//", "//consumer@"), 10, (secrets / "consumer-password").read_text()
        )
        group = ConsumerGroup(consumer, "doorpost:events", "app")
        group.acknowledge(entries := group.read(10, wait=False))
        assert len(entries) == 1
        for command in (
            "HGETALL doorpost:gallery:photos:s2",
            "XRANGE doorpost:gallery:log - +",
            "KEYS *",
            "SUBSCRIBE doorpost:preview:a",
            "XTRIM doorpost:events MAXLEN 0",
        ):
            with pytest.raises(NoPermissionError):
                consumer.execute_command(*command.split())


@pytest.mark.parametrize("files", [["compose.yaml"], ["compose.yaml", "compose.gpu.yaml"]])
def test_compose_is_valid_pinned_and_on_loopback(files):
    options = [word for name in files for word in ("-f", DEPLOY / "compose" / name)]
    services = yaml.safe_load(output("docker-compose", *options, "--profile", "demo", "config"))[
        "services"
    ]
    for service in services.values():
        assert "build" in service or re.search(r":v?\d+\.\d+\.\d+", service["image"])
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
        assert all(
            Path(each["source"]).exists()
            for each in service.get("volumes", ())
            if each["type"] == "bind"
        )
    assert services["doorpost"]["build"]["args"]["KIND"] == ("gpu" if files[1:] else "cpu")
    assert load_settings(DEPLOY / "settings/doorpost.toml").cameras["front"].password_file.name in [
        each["source"] for each in services["doorpost"]["secrets"]
    ]


def test_what_compose_reads_again_is_mounted_by_its_folder_and_no_reload_stops_restarts():
    services = yaml.safe_load(
        output("docker-compose", "-f", DEPLOY / "compose/compose.yaml", "config")
    )["services"]
    read_again = {
        "doorpost": services["doorpost"]["environment"]["DOORPOST_CONFIG"],
        "prometheus": "/etc/prometheus/alerts.yml",
        "alertmanager": "/etc/alertmanager/alertmanager.yml",
        "grafana": services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"],
    }
    for name, inside in read_again.items():
        mounts = {Path(each["target"]): each["source"] for each in services[name]["volumes"]}
        assert Path(inside) not in mounts
        assert Path(mounts[Path(inside).parent], Path(inside).name).is_file()
    # Docker takes any signal that is sent that way for a stop by hand.
    assert not re.search(r"^docker compose kill", (ROOT / "docs/deployment.md").read_text(), re.M)


def test_systemd_takes_the_unit_and_root_prepares_the_gpu_if_there_is_one(tmp_path):
    unit = (DEPLOY / "doorpost.service").read_text()
    (tmp_path / "doorpost.service").write_text(
        unit.replace("/opt/doorpost/bin/doorpost", "/bin/sh")
    )
    verify = [program("systemd-analyze"), "verify", tmp_path / "doorpost.service"]
    done = subprocess.run(verify, capture_output=True, text=True, check=True)
    assert "doorpost.service" not in done.stderr
    assert re.search(r"^ExecStartPre=-\+\S+/nvidia-modprobe .*-u", unit, re.M)


@pytest.mark.parametrize("overlay", ["base", "gpu"])
def test_the_manifests_fit_the_schema_of_kubernetes(overlay):
    objects = list(
        yaml.safe_load_all(output("kubectl", "kustomize", DEPLOY / "kubernetes" / overlay))
    )
    for each in objects:
        validate(each, "1.32", strict=True)
    [workers] = [
        e
        for e in objects
        if (e["kind"], e["metadata"]["name"]) == ("StatefulSet", "doorpost-workers")
    ]
    [container] = workers["spec"]["template"]["spec"]["containers"]
    assert container["readinessProbe"]["httpGet"]["path"] == "/readyz"
    assert (
        container["image"].endswith("gpu")
        == ("limits" in container["resources"])
        == (overlay == "gpu")
    )
