"""Servers on loopback: a mock of WebHDFS, and a proxy that puts faults in front of an S3 server."""

import http.client
import json
import posixpath
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit


@contextmanager
def serving(answer):
    """Give the port of a server. `answer(method, url, headers, body)` gives those of a reply."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def reply(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(self.command, self.path, self.headers, sent)
            self.send_response_only(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = reply

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


class S3Proxy:
    """Passes requests on to S3, unless `fault(method, url, headers)` gives a status and a code."""

    def __init__(self, endpoint):
        self.address, self.fault = urlsplit(endpoint).netloc, lambda *_: None

    def __call__(self, method, url, headers, body):
        if fault := self.fault(method, url, headers):
            error = f"<Error><Code>{fault[1]}</Code><Message>{fault[1]}</Message></Error>"
            return fault[0], {"Content-Type": "application/xml"}, error.encode()
        connection = http.client.HTTPConnection(self.address)
        connection.request(method, url, body, {k: v for k, v in headers.items() if k != "Expect"})
        with connection.getresponse() as reply:
            kept = {k: v for k, v in reply.getheaders() if k != "Transfer-Encoding"}
            return reply.status, kept, reply.read()


class Node(NamedTuple):
    content: bytes | None  # None is a folder.
    time: int


class RemoteException(Exception):
    """Its arguments are the HTTP status, Java's class and the message."""


class WebHdfs:
    """HDFS as its REST API shows it.

    RENAME and DELETE tell of most failures only by `{"boolean": false}`. A RENAME never replaces a
    file or makes a folder, and moves into a folder that is there. Data goes through a redirect.
    `fault(operation)` is called before each change; it may raise, or return True to drop it.
    """

    def __init__(self):
        self.nodes, self.fault = {"/": Node(None, 0)}, lambda _: False
        self._clock, self._lock = count(1_700_000_000_000), threading.Lock()

    def __call__(self, method, url, headers, body):
        parts = urlsplit(url)
        query = dict(parse_qsl(parts.query))
        path = "/" + unquote(parts.path).removeprefix("/webhdfs/v1").strip("/")
        operation = query["op"]
        if operation in ("CREATE", "APPEND", "OPEN") and "datanode" not in query:
            return 307, {"Location": f"http://{headers['Host']}{url}&datanode=true"}, b""
        try:
            with self._lock:
                if ":" in path or "//" in path:
                    raise RemoteException(400, "IllegalArgumentException", f"Invalid: {path}")
                dropped = method != "GET" and self.fault(operation)
                result = False if dropped else getattr(self, operation.lower())(path, query, body)
        except RemoteException as error:
            status, name, message = error.args
            details = {"RemoteException": {"exception": name, "message": message}}
            return status, {}, json.dumps(details).encode()
        if isinstance(result, bytes):
            return 201 if operation == "CREATE" else 200, {}, result
        result = {"boolean": result} if isinstance(result, bool) else result
        return 200, {}, json.dumps(result).encode()

    def getfilestatus(self, path, *_):
        return {"FileStatus": self._status(path, "")}

    def liststatus(self, path, *_):
        if self._node(path).content is not None:
            return {"FileStatuses": {"FileStatus": [self._status(path, "")]}}
        inside = sorted(p for p in self._below(path) if posixpath.dirname(p) == path)
        statuses = [self._status(child, posixpath.basename(child)) for child in inside]
        return {"FileStatuses": {"FileStatus": statuses}}

    def open(self, path, query, _):
        start = int(query.get("offset", 0))
        return self._file(path)[start:][: int(query.get("length", 2**62))]

    def mkdirs(self, path, *_):
        if path not in self.nodes:
            self.mkdirs(posixpath.dirname(path))
            self._set(path, None)
        elif not self._is_folder(path):
            raise RemoteException(403, "ParentNotDirectoryException", f"{path} is a file")
        return True

    def create(self, path, query, body):
        if self._is_folder(path) or (path in self.nodes and query.get("overwrite") != "true"):
            raise RemoteException(403, "FileAlreadyExistsException", f"{path} already exists")
        self.mkdirs(posixpath.dirname(path))
        self._set(path, body)
        return b""

    def append(self, path, _, body):
        self._set(path, self._file(path) + body)
        return b""

    def rename(self, path, query, _):
        target = query["destination"]
        if self._is_folder(target):
            target = posixpath.join(target, posixpath.basename(path))
        is_free = target not in self.nodes and self._is_folder(posixpath.dirname(target))
        if path not in self.nodes or not is_free:
            return False
        for old in (path, *self._below(path)):
            self.nodes[target + old.removeprefix(path)] = self.nodes.pop(old)
        return True

    def delete(self, path, query, _):
        if path not in self.nodes:
            return False
        if (below := self._below(path)) and query.get("recursive") != "true":
            raise RemoteException(403, "PathIsNotEmptyDirectoryException", f"{path} is non empty")
        for gone in (path, *below):
            del self.nodes[gone]
        return True

    def _node(self, path):
        if path not in self.nodes:
            raise RemoteException(404, "FileNotFoundException", f"File does not exist: {path}")
        return self.nodes[path]

    def _file(self, path):
        if (content := self._node(path).content) is None:
            raise RemoteException(404, "FileNotFoundException", f"Path is not a file: {path}")
        return content

    def _is_folder(self, path):
        return path in self.nodes and self.nodes[path].content is None

    def _below(self, path):
        return [p for p in self.nodes if p != path and p.startswith(path.rstrip("/") + "/")]

    def _set(self, path, content):
        self.nodes[path] = Node(content, next(self._clock))

    def _status(self, path, suffix):
        content, time = self._node(path)
        return {
            "pathSuffix": suffix,
            "type": "DIRECTORY" if content is None else "FILE",
            "length": len(content or b""),
            "modificationTime": time,
        }
