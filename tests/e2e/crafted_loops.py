"""Makes up the trace of a program from what it does, and works out when its GPU would run that."""

import collections
import contextlib
from pathlib import Path
from typing import Any, Iterator, Optional

from crafted_python import PACKAGES, PythonCraft
from crafting import (CALL_NS, COPY, DEVICE, GRAPH, H200, LAUNCH, ORIGIN_NS, PINNED, POP, PUSH,
                      SYNC, us)

UNTIMED_OFF = 1
OPTIMIZER = (f"{PACKAGES}/torch/optim/adam.py", 90, "step")


class Program(PythonCraft):
    """Each method makes one call at `now`. Work starts once its call has returned and its stream
    is free. `timing` is given to the work that follows; 0 means that it is timed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.now = us(1000)
        self.timing = 0
        self.free_at: dict[int, int] = collections.defaultdict(int)
        self.contexts = [self.context]

    def new_stream(self, new_gpu: bool = False) -> int:
        context = self.context
        if new_gpu:
            number = len(self.contexts)
            device = self.define("device", vendor=self.vendor, ordinal=number, name="Other GPU",
                                 uuid=f"GPU-b{number}", **H200)
            context = self.define("context", device=device, number=number + 1,
                                  calibration=self.define("calibration", measured=1))
            self.add("anchor", context=context, gpu_ns=0, host_ns=ORIGIN_NS)
            self.contexts.append(context)
        return self.define("stream", context=context, number=100 + next(self.ids), kind=3)

    def queue(self, function: str, kind: int, record: str, length_us: Optional[float],
              stream: int = 0, thread: int = 0, origin: int = 0, **fields: int) -> None:
        """Work with no length never finishes."""
        stream = stream or self.stream
        call = self.call(self.now, function, kind, thread, origin=origin)
        self.now += CALL_NS
        self.free_at[stream] = max(self.free_at[stream], self.now) + us(length_us or 0)
        end_ns = None if self.timing or length_us is None else self.free_at[stream]
        self.work(call, record, end_ns, stream, timing=self.timing, **fields)

    def kernel(self, name: str, length_us: Optional[float] = 100, line: int = 0,
               is_optimizer: bool = False, **where: int) -> None:
        stack = [("/proj/train.py", line, "main"), *[OPTIMIZER] * is_optimizer]
        self.queue("cudaLaunchKernel", LAUNCH, "launch", length_us,
                   origin=self.origin(stack) if line else 0, **where,
                   kernel=self.once("kernel", registers=32, name=name), grid_x=1056, grid_y=1,
                   grid_z=1, block_x=256, block_y=1, block_z=1)

    def kernels(self, names: str, length_us: float = 100, **options: Any) -> None:
        for name in names.split():
            self.kernel(name, length_us, **options)

    def graph(self, handle: int, length_us: float = 100) -> None:
        self.queue("cudaGraphLaunch", GRAPH, "graph", length_us, handle=handle)

    def copy(self, to_device: bool, length_us: float = 100, stream: int = 0) -> None:
        kinds = (PINNED, DEVICE) if to_device else (DEVICE, PINNED)
        self.queue("cudaMemcpyAsync", COPY, "copy", length_us, stream, bytes=1 << 20,
                   from_kind=kinds[0], to_kind=kinds[1])

    def wait(self) -> None:
        end = max([self.now + CALL_NS, *self.free_at.values()])
        self.call(self.now, "cudaDeviceSynchronize", SYNC, duration_ns=end - self.now)
        self.now = end

    def pause(self, length_us: float) -> None:
        self.now += us(length_us)

    @contextlib.contextmanager
    def range(self, name: str) -> Iterator[None]:
        self.annotate(self.now, PUSH, name)
        yield
        self.annotate(self.now, POP)

    def window(self, opened: bool) -> None:
        self.add("window", opened=int(opened), host_ns=ORIGIN_NS + self.now)

    def save(self, path: Path, exits: bool = True) -> Path:
        end = max([self.now, *self.free_at.values()]) + us(10)
        for context in self.contexts:
            self.add("anchor", context=context, gpu_ns=end, host_ns=ORIGIN_NS + end)
        return self.write(path, end, exits)
