"""`doorpost status` and `doorpost doctor`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import typer

from doorpost.cli.terminal import Config, Json, opened_as_it_is, print_json, print_table, printable

if TYPE_CHECKING:
    from doorpost.installation import Installation

EXTRAPOLATED = "* Extrapolated, with caution, past the measured end of the pack's impostor curve."


def status(as_json: Json = False, config: Config = None) -> None:
    """Show the gallery, the thresholds, the workers and their cameras."""
    from redis import RedisError

    from doorpost.actions.alarms import of_host
    from doorpost.redis.embedded import RedisStartError
    from gallery import migrations
    from gallery.errors import GalleryError

    with opened_as_it_is(config) as host:
        try:
            host.await_redis()
            migrations.upgrade(host.redis)
            state = _gather(host)
        except (GalleryError, RedisError, RedisStartError):
            alarms = list(of_host(host).values())
            print(json.dumps({"alarms": alarms}) if as_json else "\n".join(map(_alarm, alarms)))
            raise
    if as_json:
        print_json(state)
    else:
        _print(state)


def doctor(as_json: Json = False, config: Config = None) -> None:
    """Check this host, its stores, models and cameras, and give the cure for each fault."""
    from doorpost.doctor import examine
    from doorpost.settings import load_settings

    faults = 0
    for finding in examine(load_settings(config)):
        faults += finding.cure is not None
        if as_json:
            print_json(asdict(finding) | {"ok": finding.cure is None})
        else:
            verdict, cure = ("FAULT", f" {finding.cure}") if finding.cure else ("ok", "")
            print(printable(f"{verdict:5}  {finding.subject}: {finding.detail}{cure}"), flush=True)
    if faults:
        raise typer.Exit(1)


def _gather(host: "Installation") -> dict[str, Any]:
    from doorpost.actions.alarms import all_alarms
    from doorpost.redis.connection import without_password
    from events.consumer_groups import group_lags_s
    from events.schema import STREAM
    from stream.worker.status import workers

    head, manifest = host.store.head(), host.active_manifest()
    templates = host.store.count_templates()
    largest = max(templates.values(), default=0)
    curve = manifest.calibration
    running = workers(host.redis)
    return {
        "redis_url": without_password(host.redis_url),
        "embedded": host.embedded is not None,
        "data_dir": str(host.settings.data_dir),
        "model": manifest.model_id,
        "candidate": head.candidate.model_id if head and head.candidate else None,
        "previous": head.previous.model_id if head and head.previous else None,
        "people": host.store.count_people(),
        "templates": templates,
        "events": host.redis.xlen(STREAM),
        "group_lags_s": group_lags_s(host.redis),
        "scenes": [
            {
                "name": name,
                "threshold": round(scene.threshold_for(curve, largest), 3),
                "extrapolated": scene.extrapolated(curve, largest),
            }
            for name, scene in host.settings.all_scenes().items()
            if curve
        ],
        "workers": [
            worker.model_dump(mode="json", exclude={"offers", "settings"}) for worker in running
        ],
        "alarms": all_alarms(host, running, thorough=True),
    }


def _print(state: dict[str, Any]) -> None:
    embedded = " (embedded: it runs while any doorpost command does)" if state["embedded"] else ""
    templates = ", ".join(f"{count} at {site}" for site, count in state["templates"].items())
    scenes = ", ".join(f"{scene['name']} {_threshold(scene)}" for scene in state["scenes"])
    print(f"Redis    {state['redis_url']}{embedded}")
    print(f"Data     {state['data_dir']}")
    roles = "".join(f"; {role} {state[role]}" for role in ("candidate", "previous") if state[role])
    print(f"Model    {state['model']}{roles}")
    print(f"Gallery  {state['people']} people; templates: {templates or 'none'}")
    print(f"Scenes   {scenes}")
    print(f"Events   {state['events']} in the stream\n")

    workers = state["workers"]
    cameras = [camera | {"worker": w["name"]} for w in workers for camera in w["cameras"]]
    if workers:
        keys = ("name", "pid", "provider", "precision", "gallery", "outbox_backlog")
        print_table(("worker", *keys[1:]), ([worker[key] for key in keys] for worker in workers))
        print()
        print_table(
            ("camera", "state", "scene", "threshold", "own rise", "worker", "detail"),
            (
                (
                    c["name"],
                    "up" if c["up"] else "down",
                    c["scene"],
                    _threshold(c),
                    f"+{c['threshold_rise']:.3f} on {c['pairs']} pairs",
                    c["worker"],
                    c["reason"],
                )
                for c in cameras
            ),
        )
    else:
        print("No worker is running.")
    if any(each["extrapolated"] for each in state["scenes"] + cameras):
        print(f"\n{EXTRAPOLATED}")
    for alarm in state["alarms"]:
        print(f"\n{_alarm(alarm)}")


def _alarm(text: str) -> str:
    return f"ALARM: {printable(text)}"


def _threshold(row: dict[str, Any]) -> str:
    return f"{row['threshold']:.3f}{'*' if row['extrapolated'] else ''}"
