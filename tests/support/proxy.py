"""A TCP proxy on loopback, in front of a real server, that can watch, hold or cut the traffic."""

import contextlib
import socket
import threading

from tests.support.servers import HOST


class Cut(Exception):
    """Raised by a hook to close the connection without passing the bytes on."""


@contextlib.contextmanager
def proxy(port, on_request=lambda chunk: None, on_reply=lambda chunk: None):
    """Yields the proxy's port. A hook sees each chunk first, and may block or raise `Cut`."""

    def pump(source, target, hook):
        with contextlib.suppress(OSError, Cut):
            while chunk := source.recv(1 << 16):
                hook(chunk)
                target.sendall(chunk)
        for end in (source, target):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()

    def accept(listener):
        with contextlib.suppress(OSError):
            while True:
                client, _ = listener.accept()
                server = socket.create_connection((HOST, port))
                for arguments in ((client, server, on_request), (server, client, on_reply)):
                    arguments[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=pump, args=arguments, daemon=True).start()

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=accept, args=(listener,), daemon=True).start()
        try:
            yield listener.getsockname()[1]
        finally:
            with contextlib.suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
