"""`doorpost status` and `doorpost doctor`."""

import json
from dataclasses import asdict
from typing import Any

import typer

from doorpost.cli.terminal import (
    Json,
    opened_unchecked,
    print_json,
    print_table,
    printable,
    read_settings,
)

EXTRAPOLATED = "* Extrapolated, with caution, past the measured end of the pack's impostor curve."
CAMERA_COLUMNS = (
    *("camera", "state", "scene", "threshold", "own rise"),
    *("liveness", "quiet by", "worker", "detail"),
)


def status(as_json: Json = False) -> None:
    """Show the gallery, the thresholds, the workers and their cameras."""
    from redis import RedisError

    from doorpost.actions.alarms import host_alarms
    from doorpost.actions.status import alarm_fields, gather
    from doorpost.redis.embedded import RedisStartError
    from doorpost.stores.shared_settings import follow_copy
    from gallery import migrations
    from gallery.errors import GalleryError

    with opened_unchecked() as host:
        try:
            host.await_redis()
            migrations.upgrade(host.redis)
            follow_copy(host)
            state = gather(host)
        except (GalleryError, RedisError, RedisStartError):
            state = alarm_fields(host_alarms(host))
            print(json.dumps(state) if as_json else "\n".join(map(_alarm, state["all_alarms"])))
            raise
    if as_json:
        print_json(state)
    else:
        _print(state)


def doctor(as_json: Json = False) -> None:
    """Check this host, its stores, models and cameras, and give the cure for each fault."""
    from doorpost.doctor import examine

    faults = 0
    for finding in examine(read_settings()):
        faults += finding.cure is not None
        if as_json:
            print_json(asdict(finding) | {"ok": finding.cure is None})
        else:
            verdict, cure = ("FAULT", f" {finding.cure}") if finding.cure else ("ok", "")
            print(printable(f"{verdict:5}  {finding.subject}: {finding.detail}{cure}"), flush=True)
    if faults:
        raise typer.Exit(1)


def _print(state: dict[str, Any]) -> None:
    embedded = " (embedded: it runs while any doorpost command does)" if state["embedded"] else ""
    templates = ", ".join(f"{count} at {site}" for site, count in state["templates"].items())
    scenes = ", ".join(f"{scene['name']} {_threshold(scene)}" for scene in state["scenes"])
    print(f"Redis    {state['redis_url']}{embedded}")
    print(f"Data     {state['data_dir']}")
    roles = "".join(f"; {role} {state[role]}" for role in ("candidate", "previous") if state[role])
    print(f"Model    {state['model']}{roles}")
    print(f"Gallery  {state['people']} people; templates: {templates or 'none'}")
    print(f"Learnt   {_learnt(state)}")
    print(f"Scenes   {scenes}")
    for site in state["sites"]:
        print(f"Site     {site['name']}: {_site_threshold(site, state['learning'])}")
    print(f"Events   {state['events']} in the stream\n")

    workers = state["workers"]
    cameras = [camera | {"worker": w["name"]} for w in workers for camera in w["cameras"]]
    if workers:
        keys = ("name", "pid", "provider", "precision", "gallery", "outbox_backlog")
        print_table(("worker", *keys[1:]), ([worker[key] for key in keys] for worker in workers))
        print()
        print_table(
            CAMERA_COLUMNS,
            (
                (
                    c["name"],
                    _state(c),
                    c["scene"],
                    _threshold(c),
                    f"+{c['threshold_rise']:.3f} on {c['pairs']} pairs",
                    c["liveness"],
                    c["quiet_by"],
                    c["worker"],
                    c["reason"],
                )
                for c in cameras
            ),
        )
        _print_savings(cameras)
    else:
        print("No worker is running.")
    if any(each["extrapolated"] for each in state["scenes"] + cameras):
        print(f"\n{EXTRAPOLATED}")
    for alarm in state["all_alarms"]:
        print(f"\n{_alarm(alarm)}")


def _print_savings(cameras: list[dict[str, Any]]) -> None:
    """Says each piece of advice once, since a site's cameras are mostly set alike."""
    for saving in dict.fromkeys(each["saving"] for each in cameras if each["saving"]):
        names = ", ".join(each["name"] for each in cameras if each["saving"] == saving)
        print("\n" + printable(f"To save processor time on {names}: {saving}"))


def _learnt(state: dict[str, Any]) -> str:
    if state["learning"]:
        return f"templates of {state['learnt']} people"
    left = f"; `run` or `serve` deletes the {state['learnt']} left" if state["learnt"] else ""
    return f"nothing, since learning is off{left}"


def _site_threshold(site: dict[str, Any], is_learning: bool) -> str:
    cause = (
        f"raised by {site['rise']:.3f} because its people look alike "
        f"(measured on {site['people_compared']})"
    )
    learnt = f"; {site['learnt_rise']:.3f} more for a learnt template" if is_learning else ""
    return f"{site['threshold']:.3f}, {cause if site['rise'] else 'not raised'}{learnt}"


def _alarm(alarm: dict[str, str]) -> str:
    return printable(f"ALARM: {alarm['problem']} {alarm['cure']}")


def _state(camera: dict[str, Any]) -> str:
    from stream.worker.status import CONNECTING

    if camera["up"]:
        return "up"
    return CONNECTING if camera["reason"] == CONNECTING else "down"


def _threshold(row: dict[str, Any]) -> str:
    return f"{row['threshold']:.3f}{'*' if row['extrapolated'] else ''}"
