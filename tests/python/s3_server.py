"""Starts an S3 server on loopback: MinIO if `make` has installed it, and otherwise moto's."""

import contextlib
import hashlib
import hmac
import http.client
import os
import sys
import time
import urllib.parse
from pathlib import Path

from servers import Server, free_port

ACCESS_KEY, SECRET_KEY, BUCKET, REGION = "testkey", "testsecret", "bucket", "us-east-1"

_MINIO = Path(sys.prefix, "minio", "bin", "minio")
_MINIO_VARIABLES = {
    "MINIO_UPDATE": "off",
    "MINIO_BROWSER": "off",
    "MINIO_CALLHOME_ENABLE": "off",
    "MINIO_ROOT_USER": ACCESS_KEY,
    "MINIO_ROOT_PASSWORD": SECRET_KEY,
}
IS_MINIO = _MINIO.exists()  # Moto checks no keys, and forgets its objects when it stops.


class S3Server(Server):
    """Has one bucket, which is empty at first."""

    def __init__(self, folder):
        port = free_port()
        self.endpoint = f"http://127.0.0.1:{port}"
        if IS_MINIO:
            (folder / BUCKET).mkdir()
            command = [_MINIO, "server", "--address", f"127.0.0.1:{port}", "--certs-dir", folder / ".certs", folder]
        else:
            command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", port]
        super().__init__(command, port, env=os.environ | _MINIO_VARIABLES)

    def is_ready(self):
        request = ("GET", "/minio/health/cluster") if IS_MINIO else ("PUT", f"/{BUCKET}")
        try:
            return self._send(*request) == 200
        except ConnectionError:  # It may also listen for a moment before it serves.
            return False

    def put(self, key, data):
        """Takes any key as it is, which obstore does not."""
        assert self._send("PUT", f"/{BUCKET}/{key}", data.encode() if isinstance(data, str) else data) == 200

    def delete(self, key):
        assert self._send("DELETE", f"/{BUCKET}/{key}") == 204

    def _send(self, method, path, body=b""):
        path = urllib.parse.quote(path)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, _signed_headers(method, path, f"127.0.0.1:{self.port}"))
            with connection.getresponse() as response:
                response.read()
                return response.status


def _signed_headers(method, path, host):
    """By AWS Signature Version 4."""
    now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    headers = {"host": host, "x-amz-content-sha256": "UNSIGNED-PAYLOAD", "x-amz-date": now}
    names, scope = ";".join(headers), f"{now[:8]}/{REGION}/s3/aws4_request"
    request = "\n".join([method, path, "", *map(":".join, headers.items()), "", names, "UNSIGNED-PAYLOAD"])
    text = "\n".join(["AWS4-HMAC-SHA256", now, scope, hashlib.sha256(request.encode()).hexdigest()])
    digest = f"AWS4{SECRET_KEY}".encode()
    for part in [*scope.split("/"), text]:
        digest = hmac.digest(digest, part.encode(), "sha256")
    fields = f"Credential={ACCESS_KEY}/{scope}, SignedHeaders={names}, Signature={digest.hex()}"
    return headers | {"authorization": f"AWS4-HMAC-SHA256 {fields}"}


@contextlib.contextmanager
def serving(folder):
    """Gives the endpoint of a server that has one empty bucket."""
    with S3Server(folder) as server:
        yield server.endpoint
