"""An HTTP proxy on loopback, in front of a real S3 server, that can spoil single requests."""

import contextlib
import http.client
import http.server
import socket
import threading
import urllib.parse
from dataclasses import dataclass

from tests.support.proxy import Cut, Reset, reset_on_close
from tests.support.servers import HOST


@dataclass
class Reply:
    status: int
    headers: list[tuple[str, str]]
    body: bytes
    # Only so much of the body is sent, and then the connection is closed.
    breaks_after: int | None = None

    @classmethod
    def of(cls, status, text):
        body = text.encode()
        return cls(status, [("Content-Length", str(len(body)))], body)

    @classmethod
    def error(cls, status, code):
        return cls.of(status, f"<Error><Code>{code}</Code><Message>Injected</Message></Error>")


class Request(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    @property
    def key(self):
        """The path after the bucket's name."""
        return urllib.parse.unquote(self.path.partition("?")[0][1:].partition("/")[2])

    @property
    def query(self):
        return dict(urllib.parse.parse_qsl(self.path.partition("?")[2], True))

    @property
    def kind(self):
        """`opening`, `part` or `completion` of a multipart upload, `copy`, `listing`,
        `bulk delete`, or else the method."""
        kinds = {
            ("POST", "uploads"): "opening",
            ("PUT", "uploadId"): "part",
            ("POST", "uploadId"): "completion",
            ("POST", "delete"): "bulk delete",
            ("GET", "encoding-type"): "listing",
        }
        if "x-amz-copy-source" in self.headers:
            return "copy"
        return next(
            (kinds[self.command, k] for k in self.query if (self.command, k) in kinds), self.command
        )

    def forward(self):
        """The real server's reply."""
        with contextlib.closing(http.client.HTTPConnection(HOST, self.server.upstream)) as server:
            server.request(self.command, self.path, self.body, dict(self.headers))
            reply = server.getresponse()
            body, headers = reply.read(), reply.getheaders()
        if reply.chunked:
            headers = [pair for pair in headers if pair[0].lower() != "transfer-encoding"]
            headers.append(("Content-Length", str(len(body))))
        return Reply(reply.status, headers, body)

    def answer(self):
        length = int(self.headers.get("Content-Length", 0))
        self.body = self.rfile.read(length)
        if len(self.body) < length:
            raise Cut
        reply = self.server.hook(self)
        self.send_response_only(reply.status)
        for header in reply.headers:
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body[: reply.breaks_after])
        if reply.breaks_after is not None:
            raise Cut

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    def handle(self):
        try:
            super().handle()
        except Reset:
            reset_on_close(self.connection)
            socket.close(self.connection.detach())
        except (Cut, OSError):
            pass


@contextlib.contextmanager
def s3_proxy(port, hook=Request.forward):
    """Yields the proxy's URL. The hook gives each request's `Reply`, or raises `Cut`."""
    with http.server.ThreadingHTTPServer((HOST, 0), Request) as server:
        server.upstream, server.hook = port, hook
        server.socket.listen(128)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()
