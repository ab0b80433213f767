"""Starts `fseb serve`, sends it the rows of a table one at a time, and measures its rate, latency and memory.

python benchmarks/serve.py MODEL rows.csv

It needs Linux and the release build of the command. With --disturb, another client keeps sending bad requests.
"""

import argparse
import asyncio
import csv
import itertools
import json
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

COMMAND = os.environ.get("FSEB_COMMAND", str(Path(__file__).parents[1] / "target/release/fseb"))
CONNECTIONS = 32
REQUESTS = 100_000
# The memory is read after each of these parts of the requests.
PARTS = 5


def request(body: bytes, length: int | None = None) -> bytes:
    return b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b" % (length or len(body), body)


async def ask(port: int, requests: list[bytes]) -> list[float]:
    """Send the requests in turn over one connection, and return their latencies. A failure ends the benchmark."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    latencies = []
    for one in requests:
        start = time.perf_counter()
        writer.write(one)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        latencies.append(time.perf_counter() - start)
        if not head.startswith(b"HTTP/1.1 200") or b'"prediction":null' in body:
            raise RuntimeError(f"a request failed: {head!r} {body!r}")
    writer.close()
    return latencies


async def disturb(port: int, good: bytes) -> None:
    """Send malformed, oversized and abandoned requests, and never wait for an answer."""
    for bad in itertools.cycle([b"nonsense\r\n\r\n", request(b"{"), request(b"{", 1 << 40), good[:-5], good]):
        _, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(bad)
        writer.close()
        await asyncio.sleep(0.005)


async def measure(port: int, process: int, requests: list[bytes], is_disturbed: bool) -> None:
    nuisance = asyncio.create_task(disturb(port, requests[0])) if is_disturbed else None
    rows = itertools.cycle(requests)
    latencies: list[float] = []
    megabytes = []
    start = time.perf_counter()
    for _ in range(PARTS):
        shares = [list(itertools.islice(rows, REQUESTS // PARTS // CONNECTIONS)) for _ in range(CONNECTIONS)]
        latencies += itertools.chain(*await asyncio.gather(*(ask(port, share) for share in shares)))
        status = Path(f"/proc/{process}/status").read_text()
        megabytes.append(round(int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1000, 1))
    rate = len(latencies) / (time.perf_counter() - start)
    if nuisance and not nuisance.cancel():
        nuisance.result()
    percentiles = [1000 * latency for latency in statistics.quantiles(latencies, n=100)]
    print(f"{len(latencies)} requests, {rate:.0f} a second")
    print(f"median {percentiles[49]:.1f} ms, 99th percentile {percentiles[98]:.1f} ms, memory in MB {megabytes}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("rows", type=Path)
    parser.add_argument("--disturb", action="store_true")
    arguments = parser.parse_args()
    with arguments.rows.open(newline="") as file:
        requests = [request(json.dumps({"rows": [row]}).encode()) for row in csv.DictReader(file)]
    command = [COMMAND, "serve", arguments.model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stderr or [] if line.startswith("listening"))
            asyncio.run(measure(int(address.rpartition(":")[2]), server.pid, requests, arguments.disturb))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
