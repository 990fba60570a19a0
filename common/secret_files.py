"""Passwords and tokens, which the settings give either directly or in a file."""

from pathlib import Path

from pydantic import SecretStr


def read_secret(value: SecretStr | None, path: Path | None) -> str | None:
    """Raises ValueError if both are given, or if the file cannot be read."""
    if path is None:
        return None if value is None else value.get_secret_value()
    if value is not None:
        raise ValueError("give the secret or its file, not both")
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\n")
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text") from None
