"""Which certificate a camera must show. FFmpeg's own default differs between its versions."""

import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import certifi


@dataclass(frozen=True)
class CertificateCheck:
    """How a camera's TLS certificate is checked. The default is not to check it."""

    ca_file: Path | None = None
    """None accepts any certificate, since nearly every camera signs its own."""
    name: str | None = None
    """What the certificate must be made out to. None is the URL's host."""

    @classmethod
    def checking(cls, ca_file: Path | None, name: str | None) -> Self:
        """A check against `ca_file`, or else the host's authorities. Raises ValueError."""
        # PyAV's wheels look for authorities only where Red Hat keeps them, so we name the file.
        path = ca_file or Path(ssl.get_default_verify_paths().cafile or certifi.where())
        # FFmpeg would ignore a bad file, and then blame the camera's certificate.
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
        except ssl.SSLError:
            raise ValueError(f"{path} holds no certificate in the PEM format") from None
        except OSError as error:
            raise ValueError(f"cannot read {path}: {error.strerror}") from None
        return cls(path, name)

    @property
    def ffmpeg_options(self) -> dict[str, str]:
        if self.ca_file is None:
            return {"tls_verify": "0"}
        options = {"tls_verify": "1", "ca_file": str(self.ca_file)}
        return options | ({"verifyhost": self.name} if self.name else {})
