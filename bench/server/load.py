"""Offering load to a server, and measuring what it costs."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc
import numpy as np

SEARCH = "/nearbound.v1.Nearbound/Search"


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cpu_seconds(pid: int) -> float:
    """The time that the living threads of a process have run, in user and kernel code."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6


def connect(address: str) -> Any:
    """A channel with a connection of its own."""
    return grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)])


@dataclass
class Outcomes:
    seconds: float = 0
    codes: Counter[str] = field(default_factory=Counter)
    latencies: list[float] = field(default_factory=list)  # Of the calls that succeeded while load was offered.

    @property
    def throughput(self) -> float:
        return len(self.latencies) / self.seconds

    @property
    def p99_ms(self) -> float:
        return float(np.percentile(self.latencies, 99)) * 1000


def offer(address: str, requests: Sequence[bytes], rate: float, until: Callable[[float], bool],
          connections: int = 1) -> Outcomes:
    """Sends searches at a fixed rate, whether or not they are answered, until `until(seconds so far)`."""
    channels = [connect(address) for _ in range(connections)]
    stubs = [channel.unary_unary(SEARCH) for channel in channels]
    outcomes = Outcomes()

    def record(call: Any, sent: float) -> None:
        if outcomes.seconds == 0:
            outcomes.codes[call.code().name] += 1
            if call.code() == grpc.StatusCode.OK:
                outcomes.latencies.append(time.perf_counter() - sent)

    start = time.perf_counter()
    count = 0
    while not until(time.perf_counter() - start):
        if (early := start + count / rate - time.perf_counter()) > 0:
            time.sleep(early)
        sent = time.perf_counter()
        call = stubs[count % connections].future(requests[count % len(requests)], timeout=5)
        call.add_done_callback(lambda done, sent=sent: record(done, sent))
        count += 1
    outcomes.seconds = time.perf_counter() - start
    outcomes.codes["sent"] = count
    for channel in channels:
        channel.close()
    return outcomes


def closed_loop_rate(address: str, requests: Sequence[bytes], seconds: float) -> float:
    """The searches a second of one client that waits for each reply."""
    with connect(address) as channel:
        search = channel.unary_unary(SEARCH)
        start = time.perf_counter()
        count = 0
        while (elapsed := time.perf_counter() - start) < seconds:
            search(requests[count % len(requests)])
            count += 1
    return count / elapsed
