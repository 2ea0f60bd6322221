"""A store on loopback that refuses what Pyroscope's default limits would."""

import gzip
import http.server
import io
import json
import os
import re
import subprocess
import threading
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

from .entries import numbers
from .expect import require

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
SCHEMA = CACHE / "offcpu/opentelemetry-proto"
HANG = object()


def fields(message):
    stream, found = io.BytesIO(message), defaultdict(list)
    for tag in numbers(stream):
        value = next(numbers(stream))
        found[tag >> 3].append(stream.read(value) if tag & 7 else value)
    return found


def decode_ingest(query, body):
    profile, query = fields(body), parse_qs(query)
    assert query["format"] == ["pprof"] and int(query["from"][0]) < int(query["until"][0])
    service, pairs = re.fullmatch(r"([\w.-]+)\{([^{}]*)\}", query["name"][0], re.ASCII).groups()
    strings = [text.decode() for text in profile[6]]
    functions = {f[1][0]: strings[f[2][0]] for f in map(fields, profile[5])}
    places = {p[1][0]: [functions[fields(n)[1][0]] for n in p[4]] for p in map(fields, profile[4])}
    types = {strings[fields(kind)[1][0]]: [] for kind in profile[1]}
    for sample in map(fields, profile[2]):
        stack = [name for at in numbers(io.BytesIO(sample[1][0])) for name in places[at]]
        labels = {strings[n[1][0]]: strings[n[2][0]] for n in map(fields, sample[3])}
        for rows, value in zip(types.values(), numbers(io.BytesIO(sample[2][0])), strict=True):
            rows.append((stack, labels, value))
    return {
        "labels": {"service.name": service} | dict(p.split("=") for p in pairs.split(",") if p),
        "began_ns": sum(profile[9]),
        "duration_ns": sum(profile[10]),
        "types": types,
    }


def decode_otlp(body):
    command = [SCHEMA / "bin/python", "-I", "-B", Path(__file__).with_name("decode_otlp.py")]
    return json.loads(subprocess.check_output(command, input=body))


def decode(request):
    url, body = urlsplit(request.path), gzip.decompress(request.body)
    assert len(body) <= 2_000_000
    if url.path == "/ingest":
        profile = decode_ingest(url.query, body)
    else:
        assert url.path == "/v1development/profiles"
        assert request.headers["Content-Type"] == "application/x-protobuf"
        assert request.headers["Content-Encoding"] == "gzip"
        profile = decode_otlp(body)
    assert len(profile["labels"]) <= 25
    for key, value in profile["labels"].items():
        assert re.fullmatch(r"[A-Za-z_][\w.]*", key, re.ASCII) and len(value.encode()) <= 2048
    for name, rows in profile["types"].items():
        assert re.fullmatch(r"\w+", name) and len(rows) <= 16_000
        assert all(0 < len(stack) <= 1000 and set(keys) == {"state"} for stack, keys, _ in rows)
    return SimpleNamespace(**profile, raw=request.path.encode() + body)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(self)
        answer = self.server.answer(self)
        if answer is HANG:
            self.server.closed.wait()
            return
        status, headers, body = answer or (200, {}, b"")
        if not answer:
            self.server.accepted.append(self)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Store(http.server.ThreadingHTTPServer):
    """`answer` gives None to accept a request, HANG, or a status with headers and a body."""

    def __init__(self, answer=lambda request: None, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.requests, self.accepted = answer, [], []
        self.closed = threading.Event()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def profiles(self):
        """Fails on any accepted request that is malformed or over a limit."""
        if any("/ingest" not in request.path for request in self.accepted):
            require((SCHEMA / "fetched").exists(), "OTLP's schema: run tests/setup/otlp-schema")
        return [decode(request) for request in self.accepted]
