"""A Hugging Face hub on loopback, for the real client. It serves remote/REVISION/OWNER/NAME."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from huggingface_hub import constants

INFO = re.compile(r"/api/models/([^/]+/[^/]+)(?:/revision/([^/]+))?()")
TREE = re.compile(r"/api/models/([^/]+/[^/]+)/tree/([^/]+)()")
FILE = re.compile(r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)")

TIMEOUTS = ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT")


def sha1(contents):
    return hashlib.sha1(contents).hexdigest()


class Hub(ThreadingHTTPServer):
    def __init__(self, folder, monkeypatch):
        super().__init__(("127.0.0.1", 0), Handler)
        self.remote, self.cache = folder / "remote", folder / "cache"
        self.requests = []
        self.commits = {}  # by hash, each with its files' contents
        self.unanswered = None  # a pattern of paths
        self.is_closing = threading.Event()
        self._monkeypatch = monkeypatch

        url = f"http://127.0.0.1:{self.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        self._set(ENDPOINT=url, HUGGINGFACE_CO_URL_TEMPLATE=template, HF_HUB_CACHE=str(self.cache))
        self._set(HF_HUB_DISABLE_IMPLICIT_TOKEN=True, HF_HUB_DISABLE_TELEMETRY=True)
        self._set(HF_HUB_OFFLINE=False)

    def _set(self, **settings):
        """The client has read its environment variables by now."""
        for name, value in settings.items():
            self._monkeypatch.setattr(constants, name, value)

    def go_offline(self):
        self._set(HF_HUB_OFFLINE=True)

    def stop_answering(self, pattern=""):
        """It still accepts connections. The client's retries are made not to wait."""
        self.unanswered = pattern
        self._set(**dict.fromkeys(TIMEOUTS, 0.1))
        self._monkeypatch.setattr("time.sleep", lambda seconds: None)

    def cached(self, name):
        snapshots = self.cache.glob(f"models--{name.replace('/', '--')}/snapshots/*")
        paths = [(path, folder) for folder in snapshots for path in folder.rglob("*")]
        return sorted(str(path.relative_to(folder)) for path, folder in paths if path.is_file())

    def commit(self, name, revision):
        """What a branch's folder holds now is a commit, which lasts."""
        folder = self.remote / revision / name
        if not folder.is_dir():
            return revision if revision in self.commits else None
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        files = {str(path.relative_to(folder)): path.read_bytes() for path in paths}
        commit = sha1(repr(files).encode())
        self.commits[commit] = files
        return commit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append(path)
        if hub.unanswered is not None and re.search(hub.unanswered, path):
            hub.is_closing.wait(60)
            return

        match = INFO.fullmatch(path) or TREE.fullmatch(path) or FILE.fullmatch(path)
        commit = match and hub.commit(match[1], match[2] or "main")
        if not commit:
            return self.answer(404, b"", {"X-Error-Code": "RepoNotFound"})

        files, headers = hub.commits[commit], {"X-Repo-Commit": commit}
        if match.re is INFO:
            self.answer(200, json.dumps({"id": match[1], "sha": commit}).encode(), headers)
        elif match.re is TREE:
            tree = [
                {"type": "file", "path": file, "size": len(contents), "oid": sha1(contents)}
                for file, contents in files.items()
            ]
            self.answer(200, json.dumps(tree).encode(), headers)
        elif match[3] in files:
            self.answer(200, files[match[3]], headers | {"ETag": sha1(files[match[3]])})
        else:
            self.answer(404, b"", headers | {"X-Error-Code": "EntryNotFound"})

    do_HEAD = do_GET

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(monkeypatch):
    """From the current folder."""
    with Hub(Path.cwd(), monkeypatch) as hub:
        thread = threading.Thread(target=hub.serve_forever, args=[0.005])
        thread.start()
        try:
            yield hub
        finally:
            hub.is_closing.set()
            hub.shutdown()
            thread.join()
