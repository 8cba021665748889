"""The Hugging Face Hub, on 127.0.0.1, for the real clients to talk to."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN, OWNER = "hf_" + "loopback" * 4, "someone"

_API = re.compile(r"/api/(models|datasets)/([^/]+/[^/]+)(?:/([a-z-]+)/[^/]+(?:/(.*))?)?")
_FILE = re.compile(r"(?:/(datasets))?/([^/]+/[^/]+)/resolve/[^/]+/(.+)")


class LoopbackHub:
    def __init__(self):
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.hub = self
        self.repositories, self.private, self.blobs = {}, set(), {}
        self.faults = []
        """Each is part of a request's path, and what to answer once: a status, or "drop"."""
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def publish(self, kind, name, folder):
        files = (path for path in folder.rglob("*") if path.is_file())
        self.repositories[kind, name] = {
            path.relative_to(folder).as_posix(): path.read_bytes() for path in files
        }


def _sha(*contents):
    return hashlib.sha1(b"".join(contents)).hexdigest()


def _commit_of(files):
    return _sha(*map(str.encode, files), *files.values())


def _listing(files, folder, is_recursive):
    entries = {}
    for name, body in files.items():
        if name.startswith(prefix := f"{folder}/" if folder else ""):
            first, slash, _ = name.removeprefix(prefix).partition("/")
            if slash:
                entries[prefix + first] = {"type": "directory", "oid": _sha(first.encode())}
            if is_recursive or not slash:
                entries[name] = {"type": "file", "size": len(body), "oid": _sha(body)}
    return [{"path": name, **entry} for name, entry in entries.items()]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.hub, address = self.server.hub, urlsplit(self.path)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = unquote(address.path)
        for fault in self.hub.faults:
            if fault[0] in path:
                self.hub.faults.remove(fault)
                return (
                    None if fault[1] == "drop" else self._send(fault[1], b"{}", {"Retry-After": 0})
                )
        if self.command == "PUT":
            self.hub.blobs[path.rpartition("/")[2]] = self.body
            return self._send(200, b"")
        self.is_owner = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if self.command == "POST" and "/paths-info/" not in path:
            return self._write(path) if self.is_owner else self._send(401, b"{}")
        return self._read(path, parse_qs(address.query.lower()))

    do_HEAD = do_POST = do_PUT = do_GET  # noqa: N815

    def _read(self, path, query):
        match = _API.fullmatch(path) or _FILE.fullmatch(path)
        key = match and (match[1] or "models", match[2])
        files = self.hub.repositories.get(key)
        if files is None or (key in self.hub.private and not self.is_owner):
            return self._send(404, b"", {"X-Error-Code": "RepoNotFound"})
        headers = {"X-Repo-Commit": _commit_of(files)}
        if match.re is _FILE and match[3] in files:
            headers["ETag"] = f'"{_sha(body := files[match[3]])}"'
            if wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
                return self._send(206, body[int(wanted[1]) : int(wanted[2]) + 1], headers)
            return self._send(200, body, headers)
        if match.re is _API and match[3] == "paths-info":
            asked = parse_qs(self.body.decode())["paths"]
            return self._send_json([it for it in _listing(files, "", True) if it["path"] in asked])
        if match.re is _API and match[3] != "tree":
            siblings = [{"rfilename": name} for name in files]
            about = {"id": match[2], "sha": _commit_of(files), "private": key in self.hub.private}
            return self._send_json(about | {"siblings": siblings})
        if match.re is _API and (
            found := _listing(files, match[4], query.get("recursive") == ["true"])
        ):
            return self._send_json(found)
        return self._send(404, b"", {"X-Error-Code": "EntryNotFound", **headers})

    def _write(self, path):
        if path == "/api/validate-yaml":
            errors = [{"message": "license is unknown"}] * (b"license: no-such" in self.body)
            return self._send_json({"errors": errors}, 400 if errors else 200)
        if path == "/api/repos/create":
            return self._create(json.loads(self.body))
        if path.endswith("/objects/batch"):
            objects = [
                it | {"actions": {"upload": {"href": f"{self.hub.url}/blobs/{it['oid']}"}}}
                for it in json.loads(self.body)["objects"]
            ]
            return self._send_json({"objects": objects})
        match = _API.fullmatch(path)
        if match[3] == "commit":
            return self._commit(self.hub.repositories[match[1], match[2]], match[2])
        names = [it["path"] for it in json.loads(self.body)["files"]]
        modes = {
            it: "lfs" if it.endswith((".parquet", ".safetensors")) else "regular" for it in names
        }
        return self._send_json(
            {
                "files": [
                    {"path": it, "uploadMode": modes[it], "shouldIgnore": False} for it in names
                ]
            }
        )

    def _create(self, asked):
        key = f"{asked.get('type', 'model')}s", f"{asked['organization']}/{asked['name']}"
        if asked["organization"] != OWNER:
            return self._send_json({"error": "no right to create a repository here"}, 403)
        answer = {"url": f"{self.hub.url}/{'datasets/' * (key[0] == 'datasets')}{key[1]}"}
        if key in self.hub.repositories:
            return self._send_json(answer, 409)
        self.hub.repositories[key] = {".gitattributes": b""}
        if asked.get("private") or asked.get("visibility") == "private":
            self.hub.private.add(key)
        return self._send_json(answer)

    def _commit(self, files, name):
        for line in map(json.loads, self.body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "header" and value.get("parentCommit", _commit_of(files)) != _commit_of(
                files
            ):
                return self._send_json({"error": "the branch has moved"}, 412)
            if kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                files[value["path"]] = self.hub.blobs[value["oid"]]
            elif kind == "deletedFile":
                del files[value["path"]]
        commit = _commit_of(files)
        return self._send_json(
            {"commitUrl": f"{self.hub.url}/{name}/commit/{commit}", "commitOid": commit}
        )

    def _send_json(self, value, status=200):
        self._send(status, json.dumps(value).encode(), {"Content-Type": "application/json"})

    def _send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
