"""A TCP proxy on loopback, in front of a real server, that can watch, hold or cut the traffic."""

import contextlib
import socket
import struct
import threading

from tests.support.servers import HOST


class Cut(Exception):
    """Raised by a hook to close the connection without passing the bytes on."""


class Reset(Cut):
    """The same, but the peers get a reset instead of an orderly end."""


class CutAfter(Cut):
    """The bytes are passed on first, so a server goes to work on a request that nobody awaits."""


def reset_on_close(end):
    end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def _pump(source, target, hook):
    ending = socket.SHUT_RDWR
    try:
        while chunk := source.recv(1 << 16):
            changed = hook(chunk)
            target.sendall(changed if isinstance(changed, bytes) else chunk)
    except CutAfter:
        with contextlib.suppress(OSError):
            target.sendall(chunk)
    except Reset:
        # This wakes the other pump and sends nothing.
        ending = socket.SHUT_RD
    except (OSError, Cut):
        pass
    for end in (source, target):
        with contextlib.suppress(OSError):
            if ending == socket.SHUT_RD:
                reset_on_close(end)
            end.shutdown(ending)
    source.close()
    if ending == socket.SHUT_RD:
        target.close()


@contextlib.contextmanager
def proxy(port, on_request=lambda chunk: None, on_reply=lambda chunk: None):
    """Yields the proxy's port. A hook sees each chunk first.

    It may block, raise `Cut`, or return other bytes to pass on.
    """

    def connect(client):
        try:
            server = socket.create_connection((HOST, port))
        except OSError:
            client.close()
            return
        for end in (client, server):
            with contextlib.suppress(OSError):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for arguments in ((client, server, on_request), (server, client, on_reply)):
            threading.Thread(target=_pump, args=arguments, daemon=True).start()

    def accept(listener):
        with contextlib.suppress(OSError):
            while True:
                connect(listener.accept()[0])

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=accept, args=(listener,), daemon=True).start()
        try:
            yield listener.getsockname()[1]
        finally:
            with contextlib.suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
