"""Amazon S3, and stores that speak its protocol. The settings also serve `pw.persistence.Backend.s3`."""

from __future__ import annotations

import os
import re
import urllib.parse

from thalweg import _engine
from thalweg._caller import check_positive
from thalweg._optional import import_extra
from thalweg.io import _options
from thalweg.io._file_format import FORMATS, FileFormat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    import pandas as pd
    from obstore.store import ObjectStore

    from thalweg._table.table import Table
    from thalweg.io._csv_settings import CsvParserSettings

__all__ = [
    "AwsS3Settings",
    "DigitalOceanS3Settings",
    "WasabiS3Settings",
    "read",
    "read_from_digital_ocean",
    "read_from_wasabi",
]

_FORMATS = FORMATS | {"plaintext_by_object": _engine.FORMAT_TEXT_FILE}
_REFRESH_SECONDS = 0.5
_THREAD_COUNT = 16  # Small objects take a round trip each.

# Each names a service that hands out keys. With none of them, the client would try the machine's metadata address.
_ROLE_VARIABLES = [
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ("AWS_METADATA_ENDPOINT",),
]


class AwsS3Settings:
    """How to reach a bucket. What is left out comes from the usual `AWS_` variables.

    Args:
        bucket_name: The bucket, unless the path names it, as in "s3://bucket/folder".
        access_key: The key's id.
        secret_access_key: The key's secret.
        with_path_style: Put the bucket in the path of each URL, and not in its host name. MinIO usually needs this.
        region: The bucket's region. The default is us-east-1.
        endpoint: The store's URL, if it is not Amazon's. Without a scheme, it is reached by HTTPS.
        session_token: For a temporary key.
    """

    def __init__(
        self,
        *,
        bucket_name: str | None = None,
        access_key: str | None = None,
        secret_access_key: str | None = None,
        with_path_style: bool = False,
        region: str | None = None,
        endpoint: str | None = None,
        session_token: str | None = None,
    ) -> None:
        if bool(access_key) != bool(secret_access_key):
            raise ValueError("give both access_key and secret_access_key, or neither")
        self._bucket_name = bucket_name
        self._access_key = access_key
        self._secret_access_key = secret_access_key
        self._with_path_style = with_path_style
        self._region = region
        self._endpoint = endpoint
        self._session_token = session_token

    @classmethod
    def new_from_path(cls, s3_path: str) -> AwsS3Settings:
        """The settings for the bucket of a path such as "s3://bucket/folder". All else comes from the variables."""
        return cls(bucket_name=cls()._locate(s3_path)[0])

    def authorize(self) -> None:
        """Raise unless these settings or the variables give credentials. Nothing is sent."""
        sources = [("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), *_ROLE_VARIABLES]
        if not self._access_key and not any(all(map(os.environ.get, variables)) for variables in sources):
            raise ValueError(
                "there are no credentials for S3. Give AwsS3Settings an access_key and a secret_access_key, or set "
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or for an EC2 instance's role, AWS_METADATA_ENDPOINT"
            )

    def _locate(self, path: str) -> tuple[str, str]:
        """The bucket, and the path within it."""
        bucket, _, inner = path.removeprefix("s3://").partition("/")
        if not path.startswith("s3://"):
            bucket, inner = self._bucket_name or "", path
        if not bucket:
            raise ValueError(f"{path!r} names no bucket. Write it as s3://bucket/folder, or set bucket_name")
        if self._bucket_name not in (None, bucket):
            raise ValueError(f"the path {path!r} is not in the bucket of its settings, {self._bucket_name!r}")
        return bucket, inner.strip("/")

    def _address(self, bucket: str, default_endpoint: str | None = None) -> tuple[str | None, bool]:
        """The URL to send requests to, if one is known, and whether the bucket is named by the host."""
        is_virtual = not self._with_path_style and "." not in bucket
        variables = map(os.environ.get, ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"))
        if not (endpoint := self._endpoint or next(filter(None, variables), default_endpoint)):
            return None, is_virtual
        url = urllib.parse.urlsplit(endpoint if "://" in endpoint else f"https://{endpoint}")
        is_virtual &= _has_subdomains(url.hostname or "")
        return url._replace(netloc=f"{bucket}." * is_virtual + url.netloc).geturl().rstrip("/"), is_virtual

    def _connect(self, bucket: str, prefix: str, client_options: dict[str, Any], **options: Any) -> ObjectStore:
        obstore = import_extra("obstore", "object-stores")
        self.authorize()
        address, options["virtual_hosted_style_request"] = self._address(bucket)
        if self._region:
            options["region"] = self._region
        if self._access_key:  # A provider, so that no token from the variables is mixed with this key.
            key = {"access_key_id": self._access_key, "secret_access_key": self._secret_access_key}
            options["credential_provider"] = lambda: {**key, "token": self._session_token, "expires_at": None}
        if address:
            options["aws_endpoint_url_s3"] = address
            client_options = client_options | {"allow_http": address.startswith("http://")}
        store: ObjectStore = obstore.store.S3Store(
            bucket, prefix=prefix or None, client_options=client_options, **options
        )
        return store


def _has_subdomains(host: str) -> bool:
    """An address has none, and nor has a name such as localhost."""
    return "." in host and not host.replace(".", "").isdecimal()


class _ProviderSettings:
    """A bucket with a provider other than Amazon."""

    _ENDPOINT: str
    _DEFAULT_REGION: str | None = None

    def __init__(
        self,
        bucket_name: str,
        *,
        access_key: str | None = None,
        secret_access_key: str | None = None,
        region: str | None = None,
    ) -> None:
        self.bucket_name = bucket_name
        self.access_key = access_key
        self.secret_access_key = secret_access_key
        self.region = region

    def create_aws_settings(self) -> AwsS3Settings:
        """The same settings, in the form that `pw.io.s3.read` and `pw.persistence.Backend.s3` take."""
        keys: dict[str, Any] = {"access_key": self.access_key, "secret_access_key": self.secret_access_key}
        return AwsS3Settings(bucket_name=self.bucket_name, **keys, **self._server())

    def _server(self) -> dict[str, Any]:
        region = self.region or self._DEFAULT_REGION
        if not re.fullmatch("[a-z0-9-]+", region or ""):
            raise ValueError(f"{type(self).__name__} needs the name of the bucket's region, not {region!r}")
        return {"region": region, "endpoint": self._ENDPOINT.format(region=region)}


class DigitalOceanS3Settings(_ProviderSettings):
    """How to reach a bucket in Digital Ocean Spaces. It needs the `region`, such as "ams3"."""

    _ENDPOINT = "https://{region}.digitaloceanspaces.com"


class WasabiS3Settings(_ProviderSettings):
    """How to reach a bucket in Wasabi. The default `region` is us-east-1."""

    _ENDPOINT = "https://s3.{region}.wasabisys.com"
    _DEFAULT_REGION = "us-east-1"


def read(
    path: str,
    format: str,
    *,
    aws_s3_settings: AwsS3Settings | None = None,
    schema: type | None = None,
    mode: str = "streaming",
    with_metadata: bool = False,
    csv_settings: CsvParserSettings | None = None,
    json_field_paths: dict[str, str] | None = None,
    path_filter: str | None = None,
    downloader_threads_count: int | None = None,
    autocommit_duration_ms: int | None = 1500,
    name: str | None = None,
    max_backlog_size: int | None = None,
    debug_data: pd.DataFrame | None = None,
    encoding: str | None = None,
    **kwargs: Any,
) -> Table:
    """A table of the records in some objects. It needs `thalweg[object-stores]`.

    Args:
        path: What the keys start with, so "data" takes in "data2/x" too, and "data/" does not. It may name the bucket,
            as in "s3://bucket/data/".
        format: "csv", "json" or "parquet", for records that fit `schema`. The others give one column, `data`:
            "plaintext" a row for each line, and "plaintext_by_object" and "binary" a row for each object.
            "only_metadata" gives a row for each object too, but just the column `_metadata`, and downloads none.
        aws_s3_settings: How to reach the bucket. By default, the `AWS_` variables say.
        schema: The columns to read. For Parquet, the default is those of the first object.
        mode: "static" reads the objects once. "streaming" follows them for ever, as they are added, replaced and
            deleted.
        with_metadata: Add the Json column `_metadata`, with the `path`, `size`, `modified_at` and `seen_at` of each
            row's object. Replacing an object then replaces all of its rows.
        csv_settings: How CSV is punctuated. By default, each header shows its delimiter.
        json_field_paths: A JSON Pointer, such as "/user/name", for each column that is not a top-level key.
        path_filter: A glob that the whole key must match, such as "*.csv". `*` matches slashes too.
        downloader_threads_count: How many objects to download at once. The default is 16.
        autocommit_duration_ms: How long a change waits for others to share its commit, where a watermark follows.
        name: A name for the source, which no other connector in the run may have.
        max_backlog_size: Ends a commit after the object that takes it past this many rows.
        debug_data: A frame whose rows replace those of the objects under `pw.run(debug=True)`, and in `pw.debug`.
        encoding: That of the text, such as "cp1252" or "utf-16", if it is not UTF-8.
    """
    from thalweg.io._bucket import Bucket
    from thalweg.io._objects import read_objects

    settings = AwsS3Settings() if aws_s3_settings is None else aws_s3_settings
    _check_type("aws_s3_settings", settings, AwsS3Settings)
    _check_type("path", path, str)
    _check_type("path_filter", path_filter or "", str)
    thread_count = _THREAD_COUNT if downloader_threads_count is None else downloader_threads_count
    check_positive(downloader_threads_count=thread_count)
    bucket, prefix = settings._locate(path)
    prefix += "/" if prefix and path.endswith("/") else ""
    address = f"s3://{bucket}/{prefix}"

    def open_bucket(_warn: object = None) -> Bucket:
        return Bucket(settings, bucket, prefix, path_filter, format)

    if format == "parquet" and schema is None:
        schema = open_bucket().parquet_schema(address)
    file_format = FileFormat(
        _FORMATS,
        format,
        mode,
        with_metadata,
        max_backlog_size,
        schema=schema,
        csv_settings=csv_settings,
        json_field_paths=json_field_paths,
        encoding=encoding,
        autocommit_duration_ms=autocommit_duration_ms,
    )
    return read_objects(
        address,
        open_bucket,
        file_format,
        name=_options.connector_name(name, kwargs),
        refresh_seconds=_REFRESH_SECONDS,
        thread_count=thread_count,
        debug_data=debug_data,
    )


def read_from_digital_ocean(
    path: str,
    do_s3_settings: DigitalOceanS3Settings,
    format: str,
    *,
    schema: type | None = None,
    mode: str = "streaming",
    with_metadata: bool = False,
    csv_settings: CsvParserSettings | None = None,
    json_field_paths: dict[str, str] | None = None,
    downloader_threads_count: int | None = None,
    autocommit_duration_ms: int | None = 1500,
    name: str | None = None,
    max_backlog_size: int | None = None,
    debug_data: pd.DataFrame | None = None,
    encoding: str | None = None,
    **kwargs: Any,
) -> Table:
    """A table of the records in some objects in Digital Ocean Spaces. The other arguments are those of `read`."""
    return _read_from_provider(_options.flattened(locals()), "do_s3_settings", DigitalOceanS3Settings)


def read_from_wasabi(
    path: str,
    wasabi_s3_settings: WasabiS3Settings,
    format: str,
    *,
    schema: type | None = None,
    mode: str = "streaming",
    with_metadata: bool = False,
    csv_settings: CsvParserSettings | None = None,
    json_field_paths: dict[str, str] | None = None,
    downloader_threads_count: int | None = None,
    autocommit_duration_ms: int | None = 1500,
    name: str | None = None,
    max_backlog_size: int | None = None,
    debug_data: pd.DataFrame | None = None,
    encoding: str | None = None,
    **kwargs: Any,
) -> Table:
    """A table of the records in some objects in Wasabi. The other arguments are those of `read`."""
    return _read_from_provider(_options.flattened(locals()), "wasabi_s3_settings", WasabiS3Settings)


def _read_from_provider(arguments: dict[str, Any], parameter: str, kind: type[_ProviderSettings]) -> Table:
    settings = arguments.pop(parameter)
    _check_type(parameter, settings, kind)
    return read(**arguments, aws_s3_settings=settings.create_aws_settings())


def _check_type(parameter: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{parameter} must be of type {kind.__name__}, not {type(value).__name__}")
