"""Checks of the text that goes into lines of the protocol."""

from __future__ import annotations

import re

from thalweg.io._links import Address

_PORTS = {"nats": 4222, "tls": 4222}
_LONGEST_SUBJECT = 3900  # By default the server takes lines of 4,096 bytes.
_BLANK = re.compile(r"[\s\x00-\x1f\x7f]")


def addresses_of(uri: str) -> list[Address]:
    """Commas separate the servers of a cluster."""
    uris = re.split(r",\s*(?=\w+://)", uri) if isinstance(uri, str) else [uri]
    return [Address(each, _PORTS) for each in uris]


def check_subject(subject: str, *, may_be_pattern: bool) -> None:
    if not isinstance(subject, str):
        raise TypeError(f"the topic must be a str, not {subject!r}")
    if len(subject.encode()) > _LONGEST_SUBJECT:
        raise ValueError(f"the subject that starts {subject[:40]!r} is over {_LONGEST_SUBJECT} bytes")
    tokens = subject.split(".")
    if _BLANK.search(subject) or not all(tokens):
        raise ValueError(f"a subject is words joined by dots, with no spaces or control characters, unlike {subject!r}")
    if not may_be_pattern and ("*" in tokens or ">" in tokens):
        raise ValueError(f"cannot publish to {subject!r}, which has a wildcard")
    if ">" in tokens[:-1]:
        raise ValueError(f"the wildcard > must come last in a subject, unlike in {subject!r}")


def check_name(parameter: str, name: str | None) -> None:
    """That of a stream or a consumer."""
    if name is not None and not isinstance(name, str):
        raise TypeError(f"{parameter} must be a str, not {name!r}")
    if name is not None and (_BLANK.search(name) or not re.fullmatch(r"[^.*>/\\]+", name)):
        raise ValueError(f"{parameter} must be one word, with none of . * > / \\, unlike {name!r}")


def check_header_name(name: str) -> None:
    if not re.fullmatch(r"[!-9;-~]+", name):
        raise ValueError(f"a header's name must be ASCII, with no space or colon, unlike {name!r}")
