"""Reading the web UI over HTTP, and running `firesteel history`."""

import contextlib
import html
import http.client
import json
import re
import subprocess
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.support.cluster import FIRESTEEL


class Page(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    source: str

    @property
    def text(self):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.source)).split())

    def links(self, pattern):
        targets = map(html.unescape, re.findall(r'href="([^"]*)"', self.source))
        return list(dict.fromkeys(each for each in targets if re.fullmatch(pattern, each)))


def get(url, method="GET", **headers):
    parts = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        connection.request(method, f"{parts.path or '/'}?{parts.query}", headers=headers)
        response = connection.getresponse()
        return Page(response.status, response.headers, response.read().decode())


def last_job_url(spark):
    return spark.sparkContext.uiWebUrl + get(spark.sparkContext.uiWebUrl).links(r"/jobs/\d+")[-1]


def record(job_url):
    return json.loads(get(f"{job_url}/json").source)


def measures(job, name):
    """Those of the operators whose text starts with `name`."""
    operators = job["profile"]["operators"]
    return [each["measures"] for each in operators if each["text"].startswith(name)]


def cause(job_url):
    return re.search(r'data-cause="(\w+)"', get(job_url).source)[1]


def flags(settings):
    return [part for key, value in settings.items() for part in ("--conf", f"{key}={value}")]


@contextlib.contextmanager
def history(folder, *arguments):
    """Yields the server's URL."""
    command = [*FIRESTEEL, "history", str(folder), "--port", "0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def runs(url):
    """The URLs of a history server's runs, newest first."""
    return [url + link.rstrip("/") for link in get(url).links(r"/runs/[^/]+/")]
