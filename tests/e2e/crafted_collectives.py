"""Adds NCCL's calls to made-up traces. Times are microseconds on the job's true clock."""

import itertools
from pathlib import Path
from typing import Any, NamedTuple, Optional

import crafting
from crafted_python import PythonCraft
from crafting import GRAPH, LAUNCH, ORIGIN_NS, SYNC

# The values of the trace format's enums, from docs/format.md.
KINDS = ["other", "AllReduce", "AllGather", "ReduceScatter", "Broadcast", "Reduce", "AllToAll",
         "AllToAllv", "Gather", "Scatter", "Send", "Recv"]
UINT8, INT32, FLOAT16, FLOAT32 = 1, 2, 6, 7
NOT_SAMPLED = 5
ANSWER = 1
BLOCKING, NON_BLOCKING = 2, 3
KERNEL = "_Z40ncclDevKernel_AllReduce_Sum_f32_RING_LL_24ncclDevKernelArgsStorageILm4096EE"
WORLD = 0xa
CALL_US = crafting.CALL_NS / 1000


class Call(NamedTuple):
    kind: str = "AllReduce"
    elements: int = 1000
    line: int = 10
    comm: int = WORLD
    peer: int = -1
    data_type: int = FLOAT32
    reduction: int = 0


class Rank(PythonCraft):
    """One rank of a job. Its wall clock is `ahead_us` ahead of the true one, and its monotonic
    clock gains `drift`."""
    suffix = ""

    def __init__(self, rank: int, ranks: int, ahead_us: float = 0, drift: float = 0,
                 **options: Any) -> None:
        super().__init__(**{"pid": 100 + rank, "rank": rank, "uuid": f"GPU-{rank}",
                            "later_ns": crafting.us(ahead_us), **options})
        self.rank = rank
        self.drift = drift
        self.nccl_ids = itertools.count(1)
        self.batches = itertools.count(1)
        self.comms: dict[int, int] = {}
        self.sequences: dict[tuple, int] = {}
        self.last_us = 0.0
        self.join(WORLD, rank, ranks)

    def ns(self, at_us: float) -> int:
        self.last_us = max(self.last_us, at_us)
        return crafting.us(at_us * (1 + self.drift))

    def join(self, comm: int, rank: int, ranks: int, **fields: int) -> None:
        self.comms[comm] = self.define("communicator", **{"identity": comm, **fields}, rank=rank,
                                       ranks=ranks, vendor=1)

    def at_line(self, line: int) -> int:
        return self.origin([("/app/train.py", line, "step")])

    def nccl_function(self, name: str) -> int:
        return self.once("function", vendor=1, layer=2, name=f"nccl{name}")

    def skip(self, call: Call) -> int:
        """Takes the call's sequence, as for a call in a part of the trace that was dropped."""
        key = (call.comm, call.kind, call.peer) if call.kind in ("Send", "Recv") else (call.comm,)
        self.sequences[key] = self.sequences.get(key, -1) + 1
        return self.sequences[key]

    def begin(self, at_us: float, batch: int, call: Call, **fields: int) -> dict[str, int]:
        common = dict(id=next(self.nccl_ids), thread=self.main, start_ns=ORIGIN_NS + self.ns(at_us),
                      function=self.nccl_function(call.kind), origin=self.at_line(call.line))
        self.add("collective", batch=batch, communicator=self.comms[call.comm],
                 kind=KINDS.index(call.kind), sequence=self.skip(call), count=call.elements,
                 data_type=call.data_type, reduction=call.reduction, peer_plus_1=call.peer + 1,
                 **common, **fields)
        return common

    def run(self, start_us: float, end_us: Optional[float], *calls: Call, timing: int = 0,
            stream: int = 0, kernel: str = KERNEL) -> None:
        """Adds one kernel for all the calls. It never ends if `end_us` is None."""
        batch = next(self.batches)
        calls = calls or (Call(),)
        begun = [self.begin(start_us - CALL_US - 1, batch, call) for call in calls]
        launch = self.call(self.ns(start_us) - crafting.CALL_NS, "cuLaunchKernelEx", LAUNCH,
                           origin=self.at_line(calls[0].line))
        self.add("batch_work", call=launch, batch=batch)
        self.work(launch, "launch", None if end_us is None or timing else self.ns(end_us), stream,
                  timing=timing, kernel=self.once("kernel", name=kernel), grid_x=2, block_x=512)
        self.add("batch_end", batch=batch, works=1)
        for common in begun:
            self.add("collective_call", duration_ns=crafting.CALL_NS + 1000, **common)

    def replay(self, start_us: float, end_us: Optional[float], *calls: Call,
               sampled: bool = False) -> None:
        """Launches a graph with a node for each call. They take equal parts of its time."""
        if ("plan", calls) not in self.known:
            plan = self.known["plan", calls] = self.define("plan", nodes=len(calls),
                                                           marks=len(calls) + 1)
            for index in range(len(calls)):
                self.define("node", plan=plan, start_mark=index, end_mark=index + 1,
                            kernel=self.once("kernel", name=KERNEL), collectives=index + 1)
        launch = self.call(self.ns(start_us) - crafting.CALL_NS, "cudaGraphLaunch", GRAPH)
        batches = [next(self.batches) for _ in calls]
        for index, (batch, call) in enumerate(zip(batches, calls)):
            self.begin(start_us - CALL_US, batch, call, graph_call=launch)
            self.add("batch_work", call=launch, batch=batch, node_plus_1=index + 1)
            self.add("batch_end", batch=batch, works=1)
        self.work(launch, "graph", None, handle=77, plan=self.known["plan", calls],
                  node_timing=int(sampled))
        if end_us is not None:
            for index in range(len(calls) + 1 if sampled else 0):
                self.add("mark", call=launch, role=3,
                         gpu_ns=self.ns(start_us + (end_us - start_us) * index / len(calls)))
            self.add("mark", call=launch, gpu_ns=self.ns(end_us))

    def compute(self, start_us: float, end_us: Optional[float], line: int = 5,
                stream: int = 0) -> None:
        launch = self.call(self.ns(start_us) - crafting.CALL_NS, "cudaLaunchKernel", LAUNCH,
                           origin=self.at_line(line))
        self.work(launch, "launch", None if end_us is None else self.ns(end_us), stream,
                  kernel=self.once("kernel", name="gemm"), grid_x=1056, block_x=256)

    def side_stream(self, number: int = 13, kind: int = NON_BLOCKING) -> int:
        return self.once("stream", context=self.context, number=number, kind=kind)

    def order(self, at_us: float, first: int, then: int) -> None:
        """Makes the stream `then` wait for what `first` has been given."""
        self.add("signal", call=self.call(self.ns(at_us), "cudaEventRecord"), stream=first, event=9)
        self.add("wait", call=self.call(self.ns(at_us + CALL_US), "cudaStreamWaitEvent"),
                 stream=then, kind=1, handle=9)

    def nccl_call(self, name: str, from_us: float, until_us: float, **fields: int) -> None:
        self.add("collective_call", **{
            "id": next(self.nccl_ids), "thread": self.main, "function": self.nccl_function(name),
            "origin": self.at_line(3), "start_ns": ORIGIN_NS + self.ns(from_us),
            "duration_ns": self.ns(until_us) - self.ns(from_us), **fields})

    def error(self, code: int = 6) -> int:
        return self.once("result", code=code, name="ncclRemoteError")

    def fail_in(self, from_us: float, until_us: float, call: Call, code: int = 6) -> None:
        """Adds a collective's call that returns an error, and so gives its sequence back."""
        batch, sequences = next(self.batches), dict(self.sequences)
        common = self.begin(from_us, batch, call)
        self.sequences = sequences
        self.add("batch_end", batch=batch, result=self.error(code))
        self.add("collective_call", duration_ns=self.ns(until_us) - self.ns(from_us),
                 result=self.error(code), **common)

    def stay_in(self, at_us: float, call: Call) -> None:
        """Enters a collective's call, which never returns."""
        self.add("open_call", **self.begin(at_us, next(self.batches), call))

    def poll(self, from_us: float, until_us: float) -> None:
        """Adds a wait in which ncclCommGetAsyncError has always answered ncclInProgress."""
        self.add("collective_call", id=next(self.nccl_ids), thread=self.main,
                 function=self.nccl_function("CommGetAsyncError"),
                 start_ns=ORIGIN_NS + self.ns(from_us),
                 duration_ns=self.ns(until_us) - self.ns(from_us),
                 result=self.once("result", code=7, meaning=ANSWER, name="ncclInProgress"))

    def synchronize(self, at_us: float, line: int, until_us: Optional[float] = None) -> None:
        if until_us is None:
            self.add("open_call", id=next(self.call_ids), thread=self.main,
                     function=self.function("cudaStreamSynchronize", SYNC),
                     start_ns=ORIGIN_NS + self.ns(at_us), origin=self.at_line(line))
        else:
            self.add("sync", stream=self.stream, call=self.call(
                self.ns(at_us), "cudaStreamSynchronize", SYNC, origin=self.at_line(line),
                duration_ns=self.ns(until_us) - self.ns(at_us)))

    def save(self, directory: Path, lives_s: float = 0, exits: Optional[bool] = None) -> Path:
        """The process exits at once, or is killed after `lives_s` more seconds."""
        end_us = self.last_us + 100
        self.anchor(self.ns(end_us))
        return self.write(directory / f"rank{self.rank}{self.suffix}.gtrace",
                          self.ns(end_us + lives_s * 1e6),
                          not lives_s if exits is None else exits)


def job(count: int, **options: Any) -> list[Rank]:
    return [Rank(rank, count, **options) for rank in range(count)]
