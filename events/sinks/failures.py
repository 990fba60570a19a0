"""Describing why a connection failed, without its URL, which may hold a token."""

import ssl


def describe_failure(error: BaseException) -> str:
    """Describes the underlying socket or TLS error. A client's own error may quote the URL."""
    inner: BaseException | None = error
    while inner is not None:
        if isinstance(inner, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted: {inner.verify_message}"
        if isinstance(inner, ssl.SSLError):
            return f"TLS failed: {(inner.reason or 'no reason given').replace('_', ' ').lower()}"
        if isinstance(inner, TimeoutError):
            return "it did not answer in time"
        if isinstance(inner, OSError) and inner.strerror:
            return inner.strerror.lower()
        inner = inner.__cause__ or inner.__context__
    return type(error).__name__
