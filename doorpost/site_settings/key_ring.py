"""Encrypts the cameras' passwords, with keys that no backup holds."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from redis import Redis, RedisError

from common.files import write_whole

SHARED_KEYS = "doorpost:camera-keys"


class KeyRing:
    """Hosts pool their keys through Redis, and each keeps all of them in a file."""

    def __init__(self, path: Path, redis: Redis) -> None:
        self._path = path
        self._redis = redis

    def seal(self, text: str) -> str:
        if not self._ciphers:
            self._keep({Fernet.generate_key()})
            del self._ciphers
        return self._ciphers[0].encrypt(text.encode()).decode()

    def unseal(self, sealed: str) -> str | None:
        """None if the key is lost, as after a restore on another machine."""
        for cipher in self._ciphers:
            with suppress(InvalidToken, ValueError):
                return cipher.decrypt(sealed).decode()
        return None

    def pool(self) -> set[bytes]:
        """Gives this host's keys to the others, takes theirs, and returns all."""
        own = self._own()
        with suppress(RedisError):
            shared: Any = self._redis.smembers(SHARED_KEYS)
            if own - shared:
                self._redis.sadd(SHARED_KEYS, *own)
            if shared - own:
                self._keep(shared)
            return own | set(shared)
        return own

    @cached_property
    def _ciphers(self) -> list[Fernet]:
        ciphers = []
        for key in sorted(self.pool()):
            with suppress(ValueError):  # a damaged key counts as a lost one
                ciphers.append(Fernet(key))
        return ciphers

    def _own(self) -> set[bytes]:
        return set(self._path.read_bytes().split()) if self._path.exists() else set()

    def _keep(self, keys: set[bytes]) -> None:
        write_whole(self._path, (key + b"\n" for key in sorted(self._own() | keys)))
