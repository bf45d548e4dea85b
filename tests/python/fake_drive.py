"""Google Drive's API and token endpoint on loopback. Requests must fit the discovery document in Google's client."""

import hashlib
import http.server
import itertools
import json
import re
import threading
import urllib.parse

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt
from googleapiclient import discovery_cache

NATIVE = "application/vnd.google-apps."
ACCOUNT = "reader@example.com"

_DOCUMENT = json.loads(discovery_cache.get_static_doc("drive", "v3"))
_METHODS = [method for method in _DOCUMENT["resources"]["files"]["methods"].values() if method["httpMethod"] == "GET"]
_KEY = rsa.generate_private_key(65537, 2048)
_TOKEN = "a-secret-token"
_PAGE_FILES = 2  # Drive too may give fewer than were asked for.
_STRING = r"'((?:[^'\\]|\\['\\])*)'"


class Refusal(Exception):
    """Has the status and the reason."""


class FakeDrive(http.server.ThreadingHTTPServer):
    """A context manager. `before` is called with each request's action and file id, and may raise a Refusal."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}/"
        self.api_root = self.address + _DOCUMENT["servicePath"]
        self.files, self.contents, self.log = {}, {}, []
        self.before = lambda action, file_id: None
        self.accepts_key = True
        self.incomplete_count = 0
        self._ticks = itertools.count()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def key_file(self):
        formats = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        key = {"type": "service_account", "client_email": ACCOUNT, "token_uri": f"{self.address}token"}
        return json.dumps(key | {"private_key": _KEY.private_bytes(*formats).decode()})

    def put(self, file_id, data=None, parent="top", native=None, **fields):
        file = {"id": file_id, "name": f"{file_id}.txt", "parents": [parent], "trashed": False}
        file["mimeType"] = NATIVE + native if native else "text/plain"
        file["modifiedTime"] = f"2024-01-01T00:00:00.{next(self._ticks):03}Z"
        if data is not None:
            file["size"] = str(len(data))
        if not native:
            file["md5Checksum"] = hashlib.md5(data).hexdigest()
        self.contents[file_id] = data
        self.files = self.files | {file_id: file | fields}

    def actions(self, action):
        return sorted(file_id for logged, file_id in self.log if logged == action)

    def page(self, query):
        clauses = re.fullmatch(
            rf"\(({_STRING} in parents(?: or {_STRING} in parents)*)\) and trashed = false", query["q"]
        )
        if not clauses:
            raise Refusal(400, "invalid")
        parents = {re.sub(r"\\(.)", r"\1", text) for text in re.findall(_STRING, clauses[1])}
        found = [file for file in self.files.values() if parents & {*file["parents"]} and not file["trashed"]]
        if self.incomplete_count:
            self.incomplete_count -= 1
            return {"incompleteSearch": True, "files": []}
        end = int(query.get("pageToken", 0)) + _PAGE_FILES
        page = {"incompleteSearch": False, "files": found[end - _PAGE_FILES : end]}
        return page | ({"nextPageToken": str(end)} if end < len(found) else {})


class _Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        form = dict(urllib.parse.parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        formats = (serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
        scope = jwt.decode(form["assertion"], _KEY.public_key().public_bytes(*formats))["scope"]
        if self.server.accepts_key and scope.endswith(".readonly") and scope in _DOCUMENT["auth"]["oauth2"]["scopes"]:
            self._reply(200, {"access_token": _TOKEN, "expires_in": 3600})
        else:
            self._reply(400, {"error": "invalid_grant", "error_description": "Invalid JWT Signature."})

    def do_GET(self):
        try:
            self._reply(*self._answer())
        except Refusal as refusal:
            status, reason = refusal.args
            errors = [{"domain": "global", "reason": reason, "message": reason}]
            self._reply(status, {"error": {"code": status, "message": reason, "errors": errors}})
        except ConnectionAbortedError:
            self._reply(200, b"cut", {"content-length": "100"})

    def _answer(self):
        drive = self.server
        if self.headers["authorization"] != f"Bearer {_TOKEN}":
            raise Refusal(401, "authError")
        method, query = _parse(self.path)
        action = method["id"].rpartition(".")[2]
        action = "download" if (action, query.get("alt")) == ("get", "media") else action
        drive.before(action, query.get("fileId"))
        drive.log.append((action, query.get("fileId")))
        if action == "list":
            return 200, _select(drive.page(query), query["fields"], method["response"])
        if not (file := drive.files.get(query["fileId"])):
            raise Refusal(404, "notFound")
        if action == "get":
            return 200, _select(file, query["fields"], method["response"])
        data = drive.contents[file["id"]]
        if file["mimeType"].startswith(NATIVE) != (action == "export") or data is None:
            raise Refusal(403, "fileNotDownloadable")
        if action == "export":
            return 200, data + b" as " + query["mimeType"].rpartition(".")[2].encode()
        first, last = map(int, self.headers["range"].removeprefix("bytes=").split("-"))
        if first >= len(data):
            return 416, b"", {"content-range": f"bytes */{len(data)}"}
        part = data[first : last + 1]
        return 206, part, {"content-range": f"bytes {first}-{first + len(part) - 1}/{len(data)}"}

    def _reply(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"content-length": str(len(data))} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)


def _parse(target):
    """The method of the document that a request is for, and its parameters."""
    url = urllib.parse.urlsplit(target)
    query = dict(urllib.parse.parse_qsl(url.query))
    for method in _METHODS:
        pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", f"/{_DOCUMENT['servicePath']}{method['path']}")
        if match := re.fullmatch(pattern, url.path):
            query |= {name: urllib.parse.unquote(value) for name, value in match.groupdict().items()}
            rules = _DOCUMENT["parameters"] | method["parameters"]
            is_complete = all(name in query for name, rule in rules.items() if rule.get("required"))
            if not is_complete or not all(name in rules and _fits(value, rules[name]) for name, value in query.items()):
                raise Refusal(400, "invalidParameter")
            return method, query
    raise Refusal(404, "notFound")


def _fits(value, rule):
    if rule["type"] == "integer":
        return int(rule["minimum"]) <= int(value) <= int(rule["maximum"])
    choices = ["true", "false"] if rule["type"] == "boolean" else rule.get("enum", [value])
    return value in choices and not rule.get("deprecated")


def _select(resource, fields, schema):
    """A partial response."""
    if isinstance(resource, list):
        return [_select(item, fields, schema["items"]) for item in resource]
    properties = _DOCUMENT["schemas"][schema["$ref"]]["properties"]
    selected = {}
    for name, inner in re.findall(r"([^,(]+)(?:\((.*)\))?", fields):
        if name not in properties:
            raise Refusal(400, "invalidParameter")
        if name in resource:
            selected[name] = _select(resource[name], inner, properties[name]) if inner else resource[name]
    return selected
