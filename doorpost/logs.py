"""Logs go to stderr, one line each."""

import logging

PACKAGES = ("doorpost", "engine", "events", "gallery", "records", "stream")


def log_to_stderr() -> None:
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z"
    )
    for package in PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
