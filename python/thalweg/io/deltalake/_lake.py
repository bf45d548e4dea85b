"""Where a table is, how the deltalake package reaches it, and what its failures mean."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import urllib.parse

from thalweg._optional import import_extra
from thalweg.io.s3 import AwsS3Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, TypeVar

    from deltalake import DeltaTable

    from thalweg.io._retry import Retry

    _T = TypeVar("_T")

# The package has no classes for these, so they are known by the words of its HTTP client.
_OUTAGE = re.compile(
    r"error sending request|response body|reading a body|timed out|[Cc]onnection (refused|reset|closed)"
    r"|status code: (5\d\d|429|408)"
)
_DECORATION = re.compile(r"\s*\x1b\[\d+m↳\x1b\[0m")


class Unreachable(ConnectionError):
    """The store may answer later."""


class Overtaken(OSError):
    """Another commit came first, so this one must be made again."""


def require_packages() -> None:
    import_extra("deltalake", "deltalake")
    import_extra("pyarrow", "deltalake")


class Lake:
    """One table's folder. Making it touches nothing."""

    def __init__(self, uri: str | os.PathLike[str], settings: Any) -> None:
        require_packages()
        path = os.fsdecode(uri)
        scheme, _, rest = path.partition("://") if "://" in path else ("", "", path)
        self.is_local = scheme == "file" or (not scheme and settings is None)
        self._settings = None
        if self.is_local:
            self.uri = os.path.abspath(urllib.parse.unquote(rest) if scheme else os.path.expanduser(path))
        elif scheme in ("", "s3", "s3a"):
            self._settings = _aws_settings(settings)
            self._bucket, prefix = self._settings._locate(f"s3://{rest}" if scheme else path)
            self.uri = f"s3://{self._bucket}/{prefix}"
        else:
            raise ValueError(f"a Delta table must be in a folder or on S3, and not at a {scheme}:// address")
        self.label = f"the Delta table {self.uri}"

    @property
    def url(self) -> str:
        """The package takes either form for a URL, in which a % or a # would not stand for itself."""
        return ("file://" if self.is_local else "") + urllib.parse.quote(self.uri, safe="/:")

    @property
    def options(self) -> dict[str, str] | None:
        return _s3_options(self._settings, self._bucket) if self._settings else None

    def open(self, version: int | None = None) -> DeltaTable | None:
        import deltalake

        if self.is_local and not os.path.isdir(self.uri):
            return None
        try:
            return deltalake.DeltaTable(self.url, version, self.options)
        except deltalake.exceptions.TableNotFoundError:
            return None

    def open_existing(self) -> DeltaTable:
        if (table := self.open()) is None:
            raise FileNotFoundError(f"there is no Delta table at {self.uri}")
        return table

    @functools.cached_property
    def files(self) -> Any:
        """A pyarrow file system, whose root is the table's folder."""
        import pyarrow.fs
        from deltalake.fs import DeltaStorageHandler

        if self.is_local:
            return pyarrow.fs.SubTreeFileSystem(self.uri, pyarrow.fs.LocalFileSystem())
        return pyarrow.fs.PyFileSystem(DeltaStorageHandler(self.url, self.options))

    def disconnect(self) -> None:
        vars(self).pop("files", None)

    def names_in(self, folder: str) -> list[str]:
        import pyarrow.fs

        found = self.files.get_file_info(pyarrow.fs.FileSelector(folder, allow_not_found=True))
        return sorted(info.base_name for info in found if info.is_file)

    def sync(self, paths: list[str]) -> None:
        """Has those of these files that exist, and the folders that lead to them, outlast a power cut."""
        parts = [path.split("/") for path in paths] if self.is_local else []
        for path in {os.path.join(self.uri, *each[:depth]) for each in parts for depth in range(len(each) + 1)}:
            with contextlib.suppress(FileNotFoundError):
                descriptor = os.open(path, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        """Turns the packages' failures into ones that name the table, and hold no key."""
        import pyarrow
        from deltalake.exceptions import CommitFailedError, DeltaError

        try:
            yield
        except Exception as failure:
            text = " ".join(_DECORATION.sub(":", str(failure)).split())
            is_the_packages = type(failure) is Exception or isinstance(
                failure, DeltaError | OSError | pyarrow.ArrowException
            )
            if not is_the_packages or self.label in text or type(failure) is FileNotFoundError:
                raise
            for secret in self._secrets():
                text = text.replace(secret, "***")
            if not self.is_local and _OUTAGE.search(text):
                raise Unreachable(f"{self.label} is out of reach: {text}") from None
            is_overtaken = isinstance(failure, CommitFailedError) and re.search(r"(?i)concurrent|exists|: \d+$", text)
            raise (Overtaken if is_overtaken else OSError)(f"{self.label}: {text}") from None

    def attempt(self, retry: Retry | None, action: Callable[[], _T]) -> _T:
        """Repeats `action` through an outage, unless there is no `retry`."""
        once = self.explained()(action)
        return retry.call(once, lambda failure: isinstance(failure, Unreachable | Overtaken)) if retry else once()

    def _secrets(self) -> list[str]:
        given = (self._settings._secret_access_key, self._settings._session_token) if self._settings else ()
        return list(filter(None, [*given, *map(os.environ.get, ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"))]))


def _aws_settings(settings: Any) -> Any:
    if hasattr(settings, "create_aws_settings"):
        return settings.create_aws_settings()
    if not isinstance(settings, AwsS3Settings | None):
        raise TypeError(f"s3_connection_settings must be an AwsS3Settings, not a {type(settings).__name__}")
    return settings or AwsS3Settings()


def _s3_options(settings: Any, bucket: str) -> dict[str, str]:
    """There is always an endpoint. With none, the package would ask the machine's metadata address who it is."""
    settings.authorize()
    region = settings._region or os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
    amazons = f"s3.{region}.amazonaws.com" + ".cn" * region.startswith("cn-")
    address, is_virtual = settings._address(bucket, amazons)
    options = {
        "aws_region": region,
        "aws_endpoint": address,
        "aws_endpoint_url_s3": address,
        "aws_virtual_hosted_style_request": str(is_virtual).lower(),
        "aws_allow_http": str(address.startswith("http://")).lower(),
        "max_retries": "1",  # Longer waits are ours, which Ctrl-C can end.
    }
    if settings._access_key:
        options |= {"aws_access_key_id": settings._access_key, "aws_secret_access_key": settings._secret_access_key}
        if settings._session_token or os.environ.get("AWS_SESSION_TOKEN"):  # That one belongs to another key.
            options["aws_session_token"] = settings._session_token or ""
    return options
