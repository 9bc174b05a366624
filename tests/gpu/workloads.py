"""Small, deterministic framework workloads, which know nothing of gtrace.

Each warms up, runs its measured steps and prints a digest of its result. With --paced it prints
"ready" and waits for a line before the measured steps, and prints "done" and waits for the end of
its input after them, so that many can start together and still take turns on the GPU.
"""

import argparse
import hashlib
import os
import sys
import time
from typing import Any, Callable, NamedTuple


class Workload(NamedTuple):
    step: Callable[[], Any]
    steps: int
    synchronize: Callable[[Any], object]
    # Brings a step's result to the host with a copy alone, so that the measured steps' kernels
    # are the last in the trace.
    fetch: Callable[[Any], bytes]


def start_torch() -> Any:
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    import torch
    import torch.utils.deterministic
    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True)
    # Otherwise every allocation would launch a fill kernel that no real program has.
    torch.utils.deterministic.fill_uninitialized_memory = False
    return torch


def torch_workload(step: Callable[[], Any], steps: int) -> Workload:
    import torch
    return Workload(step, steps, lambda _: torch.cuda.synchronize(),
                    lambda result: result.cpu().float().numpy().tobytes())


def training(model: Any, optimizer: Any, batch: Any, steps: int) -> Workload:
    def step() -> Any:
        optimizer.zero_grad()
        output = model(batch.cuda(non_blocking=True))
        (output.float() - 1).square().mean().backward()
        optimizer.step()
        return output.detach()

    return torch_workload(step, steps)


def encoder(torch: Any) -> Any:
    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, dropout=0.0, batch_first=True,
                                             device="cuda", dtype=torch.bfloat16)
    return torch.nn.TransformerEncoder(layer, 4, enable_nested_tensor=False)


def decode_step(torch: Any) -> Callable[[], Any]:
    """Eight tokens through the model: kernels of a few microseconds, on a mostly idle stream."""
    model = encoder(torch)
    tokens = torch.randn(1, 8, 1024, device="cuda", dtype=torch.bfloat16)

    def step() -> Any:
        with torch.no_grad():
            return model(tokens)

    return step


def resnet() -> Workload:
    torch = start_torch()
    import torchvision
    model = torchvision.models.resnet50().cuda()
    batch = torch.randn(32, 3, 224, 224).pin_memory()
    return training(model, torch.optim.SGD(model.parameters(), lr=1e-4), batch, 5)


def transformer() -> Workload:
    torch = start_torch()
    model = encoder(torch)
    batch = torch.randn(8, 1024, 1024).bfloat16()
    return training(model, torch.optim.AdamW(model.parameters(), lr=1e-5), batch, 5)


def decode() -> Workload:
    return torch_workload(decode_step(start_torch()), 50)


def graph() -> Workload:
    torch = start_torch()
    step = decode_step(torch)
    # Libraries set themselves up at their first call, which a capture does not allow.
    step()
    torch.cuda.synchronize()
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        output = step()

    def replay() -> Any:
        captured.replay()
        return output

    return torch_workload(replay, 20)


def small_integers() -> Any:
    """A matrix whose square is exact, whichever algorithm and precision a library picks."""
    import numpy
    return (numpy.arange(1024 * 1024) % 5).astype(numpy.float32).reshape(1024, 1024)


def jax() -> Workload:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("JAX_PLATFORMS", "cuda")
    import jax as framework
    import numpy
    matrix = framework.device_put(small_integers())
    function = framework.jit(lambda x: ((x @ x).astype("int32") % 7).sum(axis=0))
    return Workload(lambda: function(matrix), 20, lambda result: result.block_until_ready(),
                    lambda result: numpy.asarray(result).tobytes())


def cupy() -> Workload:
    import cupy as framework
    matrix = framework.asarray(small_integers())
    return Workload(lambda: ((matrix @ matrix) % 7).sum(axis=0), 20,
                    lambda _: framework.cuda.Device().synchronize(),
                    lambda result: result.get().tobytes())


def triton() -> Workload:
    import torch
    from triton_kernel import add_index
    values = torch.zeros(1 << 20, device="cuda")

    def step() -> Any:
        add_index[(len(values) // 1024,)](values, BLOCK=1024)
        return values

    return torch_workload(step, 20)


WORKLOADS = {each.__name__: each
             for each in (resnet, transformer, decode, graph, jax, cupy, triton)}
WARM_UP_STEPS = 2


def run_steps(workload: Workload, steps: int) -> Any:
    for _ in range(steps):
        result = workload.step()
        workload.synchronize(result)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=WORKLOADS)
    parser.add_argument("--paced", action="store_true")
    arguments = parser.parse_args()

    workload = WORKLOADS[arguments.name]()
    run_steps(workload, WARM_UP_STEPS)
    if arguments.paced:
        print("ready", flush=True)
        sys.stdin.readline()
        # A GPU that sat idle has lowered its clocks.
        run_steps(workload, WARM_UP_STEPS)

    # The pause keeps earlier kernels out of the window even if CUPTI's clock is a little off.
    time.sleep(0.01)
    start_ns = time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
    result = run_steps(workload, workload.steps)
    step_ms = (time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW) - start_ns) / workload.steps / 1e6
    print(f"time: {step_ms:.3f} ms a step, from {start_ns} ns")
    print(f"result: {hashlib.sha256(workload.fetch(result)).hexdigest()}")
    if arguments.paced:
        print("done", flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
