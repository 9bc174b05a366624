"""Writes made-up traces with exact times, including one that has most kinds of record."""

import itertools
import struct
import subprocess
from pathlib import Path
from typing import Optional, Union

import harness

CRAFTER = harness.BUILD / "tests/crafter"
ORIGIN_NS = 5 * 10**9
ORIGIN_UNIX_NS = 1_700_000_000 * 10**9
CALL_NS = 3000
# The values of the trace format's enums, from docs/format.md.
LAUNCH, COPY, FILL, PREFETCH, GRAPH, ALLOC, FREE, SYNC = range(1, 9)
PAGEABLE, PINNED, DEVICE = 1, 2, 3
MARK, PUSH, POP, START, END = range(5)
H200 = dict(arch_major=9, memory_bytes=150109880320, processors=132, clock_khz=1980000,
            memory_clock_khz=3201000, memory_bus_bits=6016, warp_threads=32, block_threads=1024,
            block_shared_reserved_bytes=1024, processor_threads=2048, processor_blocks=32,
            processor_registers=65536, processor_shared_bytes=233472)

ODD_NAME = b'<b>"q" \\ \xff\n\xe2\x80\xae \xc3\xa9'
ODD_NAME_SHOWN = '<b>"q" \\ \\xff\\n\\u202e \xe9'

Value = Union[int, str, bytes]


class Craft:
    """Builds the trace of one process with one GPU. Times count from the process's start, and
    must be given in order."""

    def __init__(self, pid: int = 100, rank: int = -1, host: str = "node1", uuid: str = "GPU-a1",
                 vendor: int = 1, later_ns: int = 0, mode: int = 0, clock: int = 0) -> None:
        self.lines: list[str] = []
        self.ids = itertools.count(1)
        self.call_ids = itertools.count(1)
        self.vendor = vendor
        self.functions: dict[str, int] = {}
        self.define("process", pid=pid, rank_plus_1=rank + 1, origin_ns=ORIGIN_NS,
                    origin_unix_ns=ORIGIN_UNIX_NS + later_ns, timing_mode=mode, clock=clock,
                    command="bin/app\0-v\0", host=host)
        self.main = self.define("thread", tid=pid, name="app")
        device = self.define("device", vendor=vendor, name="Crafted GPU", uuid=uuid, **H200)
        self.context = self.define("context", device=device, number=1,
                                   calibration=self.define("calibration", measured=1))
        self.stream = self.define("stream", context=self.context, number=7)
        self.anchor(0)

    def add(self, record: str, /, **fields: Value) -> None:
        def spell(value: Value) -> str:
            if isinstance(value, int):
                return str(value)
            return (value.encode() if isinstance(value, str) else value).hex()
        self.lines.append(" ".join([record, *(f"{name}={spell(value)}"
                                              for name, value in fields.items())]))

    def define(self, record: str, /, **fields: Value) -> int:
        number = next(self.ids)
        self.add(record, id=number, **fields)
        return number

    def anchor(self, at_ns: int) -> None:
        self.add("anchor", context=self.context, gpu_ns=at_ns, host_ns=ORIGIN_NS + at_ns)

    def function(self, name: str, kind: int) -> int:
        if name not in self.functions:
            self.functions[name] = self.define("function", vendor=self.vendor, kind=kind, name=name)
        return self.functions[name]

    def call(self, at_ns: int, name: str, kind: int = 0, thread: int = 0, **fields: int) -> int:
        number = next(self.call_ids)
        self.add("call", id=number, thread=thread or self.main, function=self.function(name, kind),
                 start_ns=ORIGIN_NS + at_ns, **{"duration_ns": CALL_NS, **fields})
        return number

    def work(self, call: int, record: str, end_ns: Optional[int], stream: int = 0, count: int = 1,
             timing: int = 0, **fields: int) -> None:
        """Adds a call's work, as `count` operations of the type `record`. `end_ns` is the time of
        the work's end mark, or None for no mark."""
        self.add("work", call=call, stream=stream or self.stream, operations=count, timing=timing)
        for _ in range(count):
            self.add(record, call=call, **fields)
        if end_ns is not None:
            self.add("mark", call=call, gpu_ns=end_ns)

    def launch(self, at_ns: int, kernel: int, end_ns: Optional[int], thread: int = 0,
               name: str = "cudaLaunchKernel", **fields: int) -> None:
        shape = dict(grid_x=66, grid_y=2, grid_z=3, block_x=128, block_y=2, block_z=1)
        self.work(self.call(at_ns, name, LAUNCH, thread), "launch", end_ns, kernel=kernel,
                  **{**shape, **fields})

    def annotate(self, at_ns: int, kind: int, text: Value = "", thread: int = 0,
                 **fields: int) -> None:
        self.add("annotation", thread=thread or self.main, kind=kind, host_ns=ORIGIN_NS + at_ns,
                 text=text, **fields)

    def write(self, path: Path, end_ns: int, exits: bool = True) -> Path:
        ending = [f"{'exit' if exits else 'alive'} {ORIGIN_NS + end_ns}"]
        with open(path, "wb") as file:
            subprocess.run([CRAFTER], input="\n".join(self.lines + ending).encode(), stdout=file,
                           check=True)
        return path


def us(count: float) -> int:
    return round(count * 1000)


def add_timed_work(craft: Craft) -> None:
    """Adds the first millisecond, in which all work has a span and a row in nsys's tables."""
    worker = craft.define("thread", tid=4242, name="worker")
    side = craft.define("stream", context=craft.context, number=13, kind=3, priority=3)
    scale = craft.define("kernel", registers=64, static_shared_bytes=512, name="_Z5scaleIfEvPT_")
    odd = craft.define("kernel", registers=16, name=ODD_NAME)
    library = craft.define("domain", vendor=craft.vendor, name="lib")
    craft.define("name", named=1, key=13, text="side")
    craft.define("name", named=2, key=3, domain=library, text="network")

    craft.add("alloc", call=craft.call(us(10), "cudaMalloc", ALLOC), kind=DEVICE, address=4096,
              bytes=1 << 20, context=craft.context, device_plus_1=1)
    craft.add("alloc", call=craft.call(us(20), "cudaHostAlloc", ALLOC), kind=PINNED, address=64,
              bytes=512)
    craft.annotate(us(90), START, "epoch", range=1)
    craft.annotate(us(100), PUSH, "step", payload_kind=5, payload=2**32 - 7)
    craft.annotate(us(100), PUSH, "forward", range=1)
    craft.work(craft.call(us(110), "cudaMemcpyAsync", COPY), "copy", us(130.001), bytes=65536,
               from_kind=PAGEABLE, to_kind=DEVICE)
    # The range "send" is still open when "forward" ends, and "request" when "epoch" ends.
    craft.annotate(us(115), PUSH, "send", domain=library, category=3, color_plus_1=0xff112233 + 1,
                   payload_kind=3, payload=struct.unpack("Q", struct.pack("d", 1.5))[0])
    craft.launch(us(120), scale, us(200.007), dynamic_shared_bytes=1024)
    craft.annotate(us(150), POP, range=1)
    craft.annotate(us(155), START, "request", range=2)
    craft.launch(us(160), odd, us(260.003), name="cuLaunchKernel", flags=1)
    craft.annotate(us(170), POP, domain=library)
    craft.annotate(us(175), MARK, ODD_NAME)
    craft.annotate(us(178), PUSH, "backward", worker)
    craft.launch(us(180), scale, us(230.009), worker, stream=side)
    craft.annotate(us(190), POP, thread=worker)
    craft.work(craft.call(us(200), "cudaMemcpyBatchAsync", COPY), "copy", us(290), count=3,
               bytes=100, from_kind=DEVICE, to_kind=DEVICE)
    craft.work(craft.call(us(210), "cudaMemsetAsync", FILL), "fill", us(300.001), stream=side,
               bytes=256, kind=DEVICE, value=9)
    craft.add("sync", call=craft.call(us(220), "cudaStreamSynchronize", SYNC, duration_ns=us(180)),
              stream=craft.stream)
    craft.annotate(us(410), POP)
    craft.annotate(us(420), END, range=1)
    craft.annotate(us(430), END, thread=worker, range=2)
    craft.call(us(440), "cudaMalloc", ALLOC,
               result=craft.define("result", code=2, name="cudaErrorMemoryAllocation"))
    craft.add("free", call=craft.call(us(450), "cudaFree", FREE), kind=DEVICE, address=4096)

    # A graph whose two nodes overlap.
    branch = craft.define("kernel", registers=8, name="branch")
    plan = craft.define("plan", nodes=2, marks=4)
    for start_mark, end_mark in (0, 2), (1, 3):
        craft.define("node", plan=plan, start_mark=start_mark, end_mark=end_mark, kernel=branch,
                     grid_x=1, grid_y=1, grid_z=1, block_x=32, block_y=1, block_z=1)
    call = craft.call(us(500), "cudaGraphLaunch", GRAPH)
    craft.work(call, "graph", None, handle=77, plan=plan, node_timing=1)
    for at_us in 510, 520, 550, 570:
        craft.add("mark", call=call, role=3, gpu_ns=us(at_us))
    craft.add("mark", call=call, gpu_ns=us(580))
    craft.anchor(us(1000))


def add_other_work(craft: Craft) -> None:
    """Adds the second millisecond, which ends in a hang."""
    slow = craft.define("kernel", registers=8, name="slow")
    plan = craft.define("plan", nodes=1)
    craft.define("node", plan=plan, kernel=craft.define("kernel", name="inside"))
    craft.work(craft.call(us(1100), "cudaMemPrefetchAsync", PREFETCH), "prefetch", us(1150),
               bytes=8192)
    craft.annotate(us(1190), PUSH, "replay")
    for at_us in 1200, 1300:
        craft.work(craft.call(us(at_us), "cudaGraphLaunch", GRAPH), "graph", us(at_us + 50),
                   handle=78, plan=plan)
    craft.annotate(us(1390), POP)
    craft.launch(us(1400), slow, us(1420))
    craft.launch(us(1500), slow, None, timing=5)
    craft.launch(us(1600), craft.define("kernel", name="untimed"), None, timing=2)
    craft.annotate(us(1690), PUSH, "hang")
    craft.launch(us(1700), craft.define("kernel", name="stuck"), None)
    craft.add("open_call", id=next(craft.call_ids), thread=craft.main,
              function=craft.function("cudaDeviceSynchronize", SYNC), start_ns=ORIGIN_NS + us(1800))
    craft.anchor(us(2000))


def sampled(path: Path) -> Path:
    """Writes a trace of ten launches of one kernel, of which the last five were not sampled."""
    craft = Craft(mode=4)
    kernel = craft.define("kernel", name="tick")
    for step in range(1, 11):
        craft.launch(us(100 * step), kernel, us(100 * step + 23) if step <= 5 else None,
                     timing=0 if step <= 5 else 5)
    craft.anchor(us(2000))
    return craft.write(path, us(2000))


def timed(path: Path, craft: Optional[Craft] = None) -> Path:
    craft = craft or Craft()
    add_timed_work(craft)
    return craft.write(path, us(1000))


def hung(path: Path, craft: Optional[Craft] = None) -> Path:
    craft = craft or Craft()
    add_timed_work(craft)
    add_other_work(craft)
    return craft.write(path, us(2000), exits=False)
