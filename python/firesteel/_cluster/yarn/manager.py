"""The ResourceManager's REST API."""

import http.client
import json
import socket
import time
import urllib.error
import urllib.parse
import urllib.request
from typing import Any

from firesteel._missing import refuse
from firesteel.errors import SparkRuntimeException

FINAL_STATES = ("FINISHED", "FAILED", "KILLED")

_PREFIX = "yarn.resourcemanager."
_REPLY_SECONDS = 20
_FIRST_CONTACT_SECONDS = 3
# As long as Hadoop's own client waits out a restart or a failover.
_FAILOVER_SECONDS = 900
_FAREWELL_SECONDS = 30
# A standby redirects to the active one, or says that there is none.
_STANDBY_CODES = (307, 503)
_KERBEROS = "a YARN cluster that is secured with Kerberos"


def _urls(hadoop: dict[str, str]) -> list[str]:
    is_https = hadoop.get("yarn.http.policy") == "HTTPS_ONLY"
    scheme, key, port = ("https", "https.address", 8090) if is_https else ("http", "address", 8088)
    suffixes = [""]
    if hadoop.get(f"{_PREFIX}ha.enabled", "").lower() == "true":
        suffixes = [f".{id.strip()}" for id in hadoop.get(f"{_PREFIX}ha.rm-ids", "").split(",")]

    def address(suffix: str) -> str:
        host = hadoop.get(f"{_PREFIX}hostname{suffix}") or "localhost"
        return hadoop.get(f"{_PREFIX}webapp.{key}{suffix}") or f"{host}:{port}"

    return [f"{scheme}://{address(suffix)}" for suffix in suffixes]


def address_towards(url: str) -> str:
    """This machine's address on the way to a server, which is loopback if that one is."""
    server = urllib.parse.urlsplit(url)
    found = socket.getaddrinfo(server.hostname, server.port or 80, type=socket.SOCK_DGRAM)
    family, kind, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    # Connecting a UDP socket only chooses a route.
    with socket.socket(family, kind) as probe:
        probe.connect(address)
        return str(probe.getsockname()[0])


class ResourceManager:
    def __init__(self, hadoop: dict[str, str], user: str) -> None:
        if hadoop.get("hadoop.security.authentication", "").lower() == "kerberos":
            refuse(_KERBEROS)
        self._urls = _urls(hadoop)
        self._query = urllib.parse.urlencode({"user.name": user})
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    @property
    def url(self) -> str:
        """Of the one that answered last."""
        return self._urls[0]

    def new_application(self) -> tuple[str, dict[str, int]]:
        """An id, and the `memory` and `vCores` of the largest container."""
        reply = self._call("POST", "apps/new-application", None, _FIRST_CONTACT_SECONDS)
        return reply["application-id"], reply["maximum-resource-capability"]

    def submit(self, application: dict[str, Any]) -> None:
        self._call("POST", "apps", application, _FAILOVER_SECONDS)

    def report(self, application: str) -> dict[str, Any]:
        return dict(self._call("GET", f"apps/{application}", None, _FAILOVER_SECONDS)["app"])

    def live_applications(self) -> set[str]:
        states = "states=NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING&applicationTypes=firesteel&"
        reply = self._call("GET", "apps", None, _FAILOVER_SECONDS, states)
        return {app["id"] for app in (reply["apps"] or {}).get("app", [])}

    def kill(self, application: str) -> None:
        self._call("PUT", f"apps/{application}/state", {"state": "KILLED"}, _FAREWELL_SECONDS)

    def _call(self, method: str, path: str, body: Any, seconds: float, query: str = "") -> Any:
        """Asks each ResourceManager in turn, for that long. Every call may safely be repeated."""
        deadline = time.monotonic() + seconds
        while True:
            faults = []
            for _ in range(len(self._urls)):
                try:
                    return self._ask_if_active(method, f"{path}?{query}{self._query}", body)
                except (OSError, ValueError, http.client.HTTPException) as error:
                    faults.append(f"{self.url} ({getattr(error, 'reason', error)})")
                    self._urls.append(self._urls.pop(0))
            if time.monotonic() > deadline:
                raise SparkRuntimeException(
                    f"No active ResourceManager answers at {' or '.join(faults)}."
                )
            time.sleep(1)

    def _ask_if_active(self, method: str, path: str, body: Any) -> Any:
        """A standby does not always redirect: it may deny that an application exists."""
        self._check_active()
        try:
            return self._request(method, path, body)
        except SparkRuntimeException:
            self._check_active()
            raise

    def _check_active(self) -> None:
        if len(self._urls) == 1:
            return
        if self._request("GET", f"info?{self._query}", None)["clusterInfo"]["haState"] != "ACTIVE":
            raise ConnectionError("a standby")

    def _request(self, method: str, path: str, body: Any) -> Any:
        request = urllib.request.Request(
            f"{self.url}/ws/v1/cluster/{path}",
            None if body is None else json.dumps(body).encode(),
            {"Accept": "application/json", "Content-Type": "application/json"},
            method=method,
        )
        try:
            with self._opener.open(request, timeout=_REPLY_SECONDS) as reply:
                return json.loads(reply.read() or "null")
        except urllib.error.HTTPError as error:
            if error.code in _STANDBY_CODES:
                raise
            if "Negotiate" in error.headers.get("WWW-Authenticate", ""):
                refuse(_KERBEROS)
            raise SparkRuntimeException(
                f"The ResourceManager at {self.url} answered {error.code}: {_explanation(error)}"
            ) from None


def _explanation(error: urllib.error.HTTPError) -> str:
    text = error.read().decode(errors="replace")
    try:
        return str(json.loads(text)["RemoteException"]["message"])
    except (ValueError, LookupError, TypeError):
        return text[:500] or error.reason
