"""Sends `fseb serve` the costliest requests that it allows, and measures its memory and the wait of a short request.

python benchmarks/serve_limits.py MODEL

It needs Linux and the release build of the command.
"""

import argparse
import contextlib
import http.client
import json
import re
import struct
import subprocess
import threading
import time
import zlib
from pathlib import Path
from typing import Any

from serve import COMMAND

SECONDS = 8


def ask(port: int, method: str, path: str, body: bytes | None = None) -> http.client.HTTPResponse:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request(method, path, body)
    return connection.getresponse()


def blank_png(side: int, bits: int, channels: int) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", side, side, bits, {1: 0, 3: 2, 4: 6}[channels], 0, 0, 0)
    pixels = zlib.compress(bytes(side * (1 + side * channels * bits // 8)))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def costly_photos(model: dict[str, Any]) -> dict[str, tuple[str, bytes]]:
    padded = blank_png(64, 8, 3).ljust(model["limits"]["body_bytes"], b"\0")
    return {
        "the most pixels of RGB": ("", blank_png(7400, 8, 3)),
        "the most pixels of grey": ("", blank_png(10_000, 8, 1)),
        "the most pixels of 16-bit RGBA": ("", blank_png(5000, 16, 4)),
        "the largest of the small photos": ("", blank_png(3100, 8, 3)),
        "the largest body": ("?explain=true", padded),
    }


def costly_rows(model: dict[str, Any]) -> dict[str, tuple[str, bytes]]:
    def body(rows: list[Any]) -> bytes:
        return json.dumps({"rows": rows}, separators=(",", ":")).encode()

    size, rows = model["limits"]["body_bytes"] - 1000, model["limits"]["rows"]
    column = model["columns"][-1]["name"]
    long_rows = body([{column: "a b " * ((size // rows - len(column) - 10) // 4)}] * rows)
    return {
        "lists under an ignored key": ("", body([{"junk": [[]] * (size // 3)}])),
        "many ignored keys": ("", body([{f"{key:x}": 0 for key in range(size // 11)}])),
        "one long cell": ("?explain=true&remarks=true", body([{column: "a b " * (size // 4)}])),
        "one long word": ("", body([{column: "a" * size}])),
        "the most empty rows": ("?remarks=true", body([{}] * rows)),
        "the most long rows": ("", long_rows),
        "the most long rows, explained": ("?explain=true", long_rows),
    }


def keep_sending(port: int, query: str, body: bytes, end: float) -> None:
    while time.monotonic() < end:
        # Past a limit the server refuses a request, or closes its connection.
        with (
            contextlib.suppress(OSError, http.client.HTTPException),
            ask(port, "POST", f"/predict{query}", body) as reply,
        ):
            while time.monotonic() < end and reply.read(1 << 16):
                pass


def measure(port: int, process: int, clients: int) -> None:
    def mebibytes(key: str) -> int:
        return int(re.findall(rf"{key}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) >> 10

    model = json.load(ask(port, "GET", "/model"))
    takes_photos = model["input"] == "photo"
    short = (
        blank_png(64, 8, 3) if takes_photos else json.dumps({"rows": [{model["columns"][-1]["name"]: "1"}]}).encode()
    )
    print(f"at rest: {mebibytes('VmRSS')} MiB")
    for name, (query, body) in (costly_photos if takes_photos else costly_rows)(model).items():
        end = time.monotonic() + SECONDS
        senders = [threading.Thread(target=keep_sending, args=(port, query, body, end)) for _ in range(clients)]
        for sender in senders:
            sender.start()
        waits, refusals = [], 0
        while (start := time.monotonic()) < end:
            with ask(port, "POST", "/predict", short) as reply:
                reply.read()
                refusals += reply.status != 200
            waits.append(time.monotonic() - start)
            time.sleep(0.1)
        for sender in senders:
            sender.join()
        print(f"{name}: {mebibytes('VmHWM')} MiB at most so far; short requests took up to {max(waits):.2f} s", end="")
        print(f", and {refusals} of {len(waits)} were refused" if refusals else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--clients", type=int, default=1, help="how many send each costly request at once")
    arguments = parser.parse_args()
    command = [COMMAND, "serve", arguments.model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stderr or [] if line.startswith("listening"))
            measure(int(address.rpartition(":")[2]), server.pid, arguments.clients)
        finally:
            server.kill()


if __name__ == "__main__":
    main()
