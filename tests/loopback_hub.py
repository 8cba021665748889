"""The download side of the Hugging Face Hub, on 127.0.0.1, for the real clients to talk to."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

_API = re.compile(r"/api/(models|datasets)/([^/]+/[^/]+)(?:/(revision|tree)/[^/]+(?:/(.*))?)?")
_FILE = re.compile(r"(?:/(datasets))?/([^/]+/[^/]+)/resolve/[^/]+/(.+)")


class LoopbackHub:
    def __init__(self):
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.repositories = self._repositories = {}
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def publish(self, kind, name, folder):
        files = (path for path in folder.rglob("*") if path.is_file())
        self._repositories[kind, name] = {
            path.relative_to(folder).as_posix(): path.read_bytes() for path in files
        }


def _sha(*contents):
    return hashlib.sha1(b"".join(contents)).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        match = _API.fullmatch(path) or _FILE.fullmatch(path)
        files = match and self.server.repositories.get((match[1] or "models", match[2]))
        if not files:
            return self._send(404, b"", {"X-Error-Code": "RepoNotFound"})
        commit = _sha(*files.values())
        if match.re is _FILE and match[3] in files:
            body = files[match[3]]
            return self._send(200, body, {"ETag": f'"{_sha(body)}"', "X-Repo-Commit": commit})
        if match.re is _API and match[3] != "tree":
            siblings = [{"rfilename": name} for name in files]
            return self._send_json({"id": match[2], "sha": commit, "siblings": siblings})
        if match.re is _API and not match[4]:
            return self._send_json(
                [
                    {"type": "file", "path": name, "size": len(body), "oid": _sha(body)}
                    for name, body in files.items()
                ]
            )
        return self._send(404, b"", {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})

    do_HEAD = do_GET  # noqa: N815

    def _send_json(self, value):
        self._send(200, json.dumps(value).encode(), {"Content-Type": "application/json"})

    def _send(self, status, body, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
