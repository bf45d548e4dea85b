"""Objects in MinIO."""

from __future__ import annotations

from thalweg.io import _options, s3

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    import pandas as pd

    from thalweg._table.table import Table
    from thalweg.io._csv_settings import CsvParserSettings

__all__ = ["MinIOSettings", "read"]


class MinIOSettings(s3._ProviderSettings):
    """How to reach a bucket in MinIO.

    Args:
        endpoint: The server's URL. Without a scheme, it is reached by HTTPS.
        bucket_name: The bucket.
        access_key: The key's id.
        secret_access_key: The key's secret.
        with_path_style: Put the bucket in the path of each URL, and not in its host name.
        region: The server's region, if it has one.
    """

    def __init__(
        self,
        endpoint: str,
        bucket_name: str,
        access_key: str,
        secret_access_key: str,
        *,
        with_path_style: bool = True,
        region: str | None = None,
    ) -> None:
        if not endpoint:
            raise ValueError("the endpoint of MinIO is empty")
        super().__init__(bucket_name, access_key=access_key, secret_access_key=secret_access_key, region=region)
        self.endpoint = endpoint
        self.with_path_style = with_path_style

    def _server(self) -> dict[str, Any]:
        return {"endpoint": self.endpoint, "with_path_style": self.with_path_style, "region": self.region}


def read(
    path: str,
    minio_settings: MinIOSettings,
    format: str,
    *,
    schema: type | None = None,
    mode: str = "streaming",
    with_metadata: bool = False,
    csv_settings: CsvParserSettings | None = None,
    json_field_paths: dict[str, str] | None = None,
    path_filter: str | None = None,
    downloader_threads_count: int | None = None,
    name: str | None = None,
    autocommit_duration_ms: int | None = 1500,
    max_backlog_size: int | None = None,
    debug_data: pd.DataFrame | None = None,
    encoding: str | None = None,
    **kwargs: Any,
) -> Table:
    """A table of the records in some objects in MinIO. The other arguments are those of `pw.io.s3.read`."""
    return s3._read_from_provider(_options.flattened(locals()), "minio_settings", MinIOSettings)
