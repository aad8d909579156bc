"""Measures what the rules cost a real Prometheus for 2,000 groups, as a multiple of one simple rule.

Usage: python3 alerts/tests/cost.py   It takes six minutes.

Prometheus starts with two days of history, so that every range that the rules read is full.
One group in ten is dead, and one in a hundred pages.
"""

import json
import socket
import statistics
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections import defaultdict
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

GROUPS = 2000
INTERVAL = 15
ROUNDS = 24
BASELINE = "max by (namespace, kafka_cluster, group) (max_over_time(plimsoll_group_wait_seconds[5m]))"
CLUSTER = 'kafka_cluster="k"'


def subject(number: int) -> str:
    return f'{CLUSTER},group="group-{number}"'


def is_dead(number: int) -> bool:
    return number % 10 == 1


def is_paging(number: int) -> bool:
    return number % 100 == 0


def samples() -> Iterator[tuple[str, str, float]]:
    """The name, labels and value of each series that the rules read, but for those of topics and disks."""
    yield "plimsoll_up", CLUSTER, 1
    yield "plimsoll_exporter_info", f'{CLUSTER},mode="cluster"', 1
    yield "plimsoll_cluster_info", f'{CLUSTER},cluster_id="id"', 1
    yield "plimsoll_groups_complete", f'{CLUSTER},exporter_scope="0/1"', 1
    for number in range(GROUPS):
        group = subject(number)
        is_late = is_dead(number) or is_paging(number)
        yield "plimsoll_group_info", f'{group},group_type="classic"', 1
        yield "plimsoll_group_state", f'{group},state="stable"', 1
        yield (
            "plimsoll_group_status",
            f'{group},status="{"stopped" if is_late else "ok"}"',
            1,
        )
        yield "plimsoll_group_wait_seconds", group, 900 if is_late else number % 7
        yield "plimsoll_group_lag_objective_seconds", group, 300
        problem = f'{group},exporter_scope="0/1",reason='
        if is_dead(number):
            yield "plimsoll_group_problem", f'{problem}"late",state="undecided"', 1
            yield "plimsoll_group_problem", f'{problem}"abandoned",state="info"', 1
        else:
            yield "plimsoll_group_idle_allowance_seconds", group, 0
        if is_paging(number):
            yield "plimsoll_group_problem", f'{problem}"late",state="page"', 1


class Exporter(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        self.wfile.write(
            "".join(
                f"{name}{{{labels}}} {value}\n" for name, labels, value in samples()
            ).encode()
        )

    def log_message(self, format: str, *args: object) -> None:
        pass


def history(target: str, now: int) -> Iterator[str]:
    """What Prometheus would have stored by now, of the series that some rule reads far back in."""

    def series(
        name: str, labels: str, value: float | None, length: int, step: int
    ) -> Iterator[str]:
        return (
            f"{name}{{{labels}}} {at if value is None else value} {at}\n"
            for at in range(now - length, now, step)
        )

    for number in (number for number in range(GROUPS) if not is_dead(number)):
        yield from series(
            "group:plimsoll_idle_allowance_seconds:min",
            subject(number),
            0,
            2 * 86400,
            300,
        )
    for number in filter(is_paging, range(GROUPS)):
        page = f'{subject(number)},exporter_scope="0/1",reason="late"'
        yield from series("group:plimsoll_page:start", page, None, 6 * 3600, INTERVAL)
        yield from series("group:plimsoll_page:latch", page, 1, 6 * 3600, INTERVAL)
    for view in ("any", "whole"):
        yield from series(
            "kafka_cluster:plimsoll_fresh:timestamp",
            f'{CLUSTER},view="{view}"',
            None,
            2 * 86400,
            INTERVAL,
        )
    yield from series(
        "kafka_cluster:plimsoll_id:timestamp",
        f'{CLUSTER},cluster_id="id"',
        None,
        2 * 86400,
        INTERVAL,
    )
    for name, labels, value in samples():
        if name in (
            "plimsoll_group_wait_seconds",
            "plimsoll_group_idle_allowance_seconds",
        ):
            yield from series(
                name,
                f'{labels},instance="{target}",job="plimsoll"',
                value,
                360,
                INTERVAL,
            )
    yield "# EOF\n"


def prepare(folder: Path, target: str) -> None:
    baseline = {
        "groups": [
            {"name": "baseline", "rules": [{"record": "baseline", "expr": BASELINE}]}
        ]
    }
    (folder / "baseline.yml").write_text(json.dumps(baseline))
    config = {
        "global": {
            "scrape_interval": f"{INTERVAL}s",
            "evaluation_interval": f"{INTERVAL}s",
        },
        "rule_files": [
            str(Path(__file__).resolve().parent.parent / "*.rules.yml"),
            "baseline.yml",
        ],
        "scrape_configs": [
            {"job_name": "plimsoll", "static_configs": [{"targets": [target]}]}
        ],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    with (folder / "history").open("w") as file:
        file.writelines(history(target, int(time.time())))
    backfill = "promtool tsdb create-blocks-from openmetrics --max-block-duration=18h --quiet history data"
    subprocess.run(backfill.split(), cwd=folder, check=True)


def measure(address: str) -> tuple[dict[str, float], dict[str, float]]:
    """The median seconds that each group of rules takes, and the seconds between its evaluations."""
    took: dict[str, dict[str, float]] = defaultdict(dict)
    intervals: dict[str, float] = {}
    for _ in range(ROUNDS):
        time.sleep(INTERVAL)
        with urllib.request.urlopen(f"http://{address}/api/v1/rules") as reply:
            for group in json.load(reply)["data"]["groups"]:
                if any(rule["health"] == "err" for rule in group["rules"]):
                    raise SystemExit(f"a rule of {group['name']} fails")
                if group["evaluationTime"] > 0:
                    took[group["name"]][group["lastEvaluation"]] = group[
                        "evaluationTime"
                    ]
                intervals[group["name"]] = group["interval"]
    return {
        name: statistics.median(times.values()) for name, times in took.items()
    }, intervals


def main() -> None:
    exporter = HTTPServer(("127.0.0.1", 0), Exporter)
    threading.Thread(target=exporter.serve_forever, daemon=True).start()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
    with tempfile.TemporaryDirectory() as folder:
        prepare(Path(folder), f"127.0.0.1:{exporter.server_port}")
        flags = [
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={address}",
        ]
        with subprocess.Popen(
            ["prometheus", *flags, "--log.level=error"], cwd=folder
        ) as prometheus:
            try:
                took, intervals = measure(address)
            finally:
                prometheus.terminate()

    for name, seconds in took.items():
        print(f"{name:24} {seconds * 1000:6.1f} ms every {intervals[name]:.0f} s")
    baseline = took.pop("baseline")
    over_time = sum(
        seconds * INTERVAL / intervals[name] for name, seconds in took.items()
    )
    print(f"Over time, the rules cost {over_time / baseline:.1f} times the baseline.")
    print(
        f"One evaluation of every group costs {sum(took.values()) / baseline:.1f} times the baseline."
    )


if __name__ == "__main__":
    main()
