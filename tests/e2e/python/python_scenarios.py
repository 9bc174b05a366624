"""python_scenarios.py SCENARIO [ARGUMENT]...

Calls the simulated driver from many kinds of Python code. It prints a line of JSON for each call:
the pid, the thread, the function, and the stack as Python itself gives it.
"""

import asyncio
import atexit
import ctypes
import functools
import json
import os
import sys
import threading
import types
from ctypes import byref, c_size_t, c_uint64, c_void_p
from typing import Any, AsyncIterator, Callable, Iterator

cuda = ctypes.CDLL("libcuda.so.1")
kernel, memory = c_void_p(), c_uint64()


def print_stack(result: int, function: Any, arguments: Any) -> Any:
    """ctypes calls this directly after the function, while its caller is at the same place."""
    stack = []
    frame: Any = sys._getframe(1)
    while frame:
        stack.append([frame.f_code.co_filename, frame.f_code.co_name, frame.f_lineno or 0])
        frame = frame.f_back
    line = json.dumps([os.getpid(), threading.get_native_id(), function.__name__, stack])
    os.write(1, line.encode() + b"\n")
    return result


def watched(name: str, *arguments: Any, library: Any = cuda) -> Callable[..., int]:
    """Returns a callable that calls the function, and adds no frame of its own."""
    function = library[name]
    function.errcheck = print_stack
    return functools.partial(function, *arguments)


LAUNCH = (kernel, 1, 1, 1, 1, 1, 1, 0, None, None)
launch_with = watched("cuLaunchKernel", *LAUNCH)
launch = functools.partial(launch_with, None)
allocate = watched("cuMemAlloc_v2", byref(memory), c_size_t(4096))
context = c_void_p()


def start() -> None:
    module = c_void_p()
    assert cuda.cuInit(0) == 0
    assert cuda.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == 0
    assert cuda.cuModuleLoadData(byref(module), b"image") == 0
    assert cuda.cuModuleGetFunction(byref(kernel), module, b"step") == 0


def run_text(text: str, file: str = "<made>") -> None:
    exec(compile(text, file, "exec"), {"launch": launch})


def kinds() -> None:
    host = ctypes.create_string_buffer(4096)
    allocate()
    watched("cuMemcpyHtoD_v2")(memory, host, c_size_t(4096))
    watched("cuMemsetD8_v2")(memory, 0, c_size_t(4096))
    launch()
    watched("cuLaunchKernel", *LAUNCH, library=ctypes.PyDLL("libcuda.so.1"))(None)  # with the GIL
    watched("cuStreamSynchronize")(None)
    watched("cuMemFree_v2")(memory)
    assert watched("cuMemFree_v2")(c_uint64(8)) != 0
    assert watched("cuEventRecord")(None, None) != 0


def generator() -> Iterator[int]:
    try:
        yield launch()
    except KeyError:
        yield launch()
    finally:
        launch()


def delegate() -> Iterator[int]:
    yield from generator()


async def stream() -> AsyncIterator[int]:
    yield launch()


async def task() -> None:
    await asyncio.sleep(0)
    async for _ in stream():
        launch()


async def tasks() -> None:
    await asyncio.gather(task(), task())


class Layer:
    def __init__(self) -> None:
        launch()

    def __call__(self) -> int:
        return launch()

    def __enter__(self) -> None:
        launch()

    def __exit__(self, *error: Any) -> None:
        launch()

    def __del__(self) -> None:
        launch()

    @property
    def weight(self) -> int:
        return launch()


def syntax_once() -> None:
    list(delegate())
    thrown_into: Any = delegate()
    next(thrown_into)
    thrown_into.throw(KeyError())
    thrown_into.close()
    asyncio.run(tasks())
    [launch()
     for _ in range(2)
     if not launch()]
    sum(launch() for _ in range(2))
    sorted([1, 2], key=lambda _: launch())
    launch_with(
        None if launch()
        else None,
    )
    layer = Layer()
    with layer:
        layer()
        assert not layer.weight
    del layer
    Layer()

    class Body:
        value = launch()


def syntax() -> None:
    """Repeats enough for Python to specialise the bytecode."""
    for _ in range(40):
        syntax_once()


def line_tables() -> None:
    """Steps of every size, forwards and backwards, in lines and in bytecode."""
    for gap in (0, 1, 2, 3, 31, 32, 127, 128, 129, 255, 256, 2047, 2048, 70000):
        blank = "\n" * gap
        run_text(f"launch()\n{blank}max(launch(),{blank}\nlaunch(){blank})\nlaunch()")
        run_text(f"i = 0\nwhile not launch() and i < 2:\n{blank}    i += 1 + launch()\nlaunch()")
        run_text("x = 1\n" + "x = x; " * min(gap, 300) + "launch()\nlaunch()")


def names() -> None:
    class Text(str):
        pass

    for _ in range(6):
        for word in ("café", "模型", "\U00020000", 'a "b"\n\\', "x" * 300):
            function = word if word.isidentifier() else "plain"
            run_text(f"def {function}():\n    launch()\n{function}()", f"/{word}/train.py")
        code = compile("launch()", "", "exec")
        exec(code.replace(co_filename=Text("/sous-classe/é.py"), co_name=Text("ascii")))
        exec(code)
        exec(code.replace(co_filename="/not-utf-8/\udce9.py"))


def freed_code() -> None:
    """Each code object is freed before the next, which differs in one respect, takes its place."""
    for i in range(300):
        run_text("launch()", f"<made {i:03}>")
    for i in range(300):
        run_text(f"def f{i:03}(): launch()\nf{i:03}()")
    for i in range(300):
        run_text("x = 1" + "\n" * (1 + i % 100) + "launch()")


def descend(depth: int) -> None:
    if depth:
        descend(depth - 1)
    else:
        launch()


def recursion() -> None:
    for depth in (*range(20), 250, 251, 252, 253, 254, 255, 256, 900):
        descend(depth)


def in_thread(barrier: threading.Barrier, depth: int) -> None:
    assert cuda.cuCtxSetCurrent(context) == 0
    barrier.wait()
    for i in range(100):
        descend(depth)
        run_text("\n" * i + "launch()", f"<thread {depth}>")


def threads() -> None:
    barrier = threading.Barrier(4)
    workers = [threading.Thread(target=in_thread, args=(barrier, depth)) for depth in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def fork() -> None:
    """The child of a process that has not used the GPU gets a trace of its own."""
    child = os.fork()
    start()
    recursion()
    if not child:
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def launch_for_ever() -> None:
    """Launches from a loop in C, which runs on while Python finalises."""
    assert cuda.cuCtxSetCurrent(context) == 0
    ctypes.CDLL(sys.argv[2]).launch_repeatedly(kernel, c_uint64(2**63))


class Late:
    def __del__(self, call: Any = functools.partial(cuda.cuMemsetD8_v2, memory, 0, 1)) -> None:
        call()


def exit_with_threads() -> None:
    allocate()
    recursion()
    for _ in range(2):
        threading.Thread(target=launch_for_ever, daemon=True).start()
    launches = c_uint64.in_dll(ctypes.CDLL(sys.argv[2]), "launches")
    while launches.value < 100:
        os.sched_yield()
    atexit.register(descend, 1)
    sys.modules["late"] = types.ModuleType("late")
    setattr(sys.modules["late"], "object", Late())


def subinterpreter() -> None:
    import _testcapi  # type: ignore[import-not-found,unused-ignore]

    recursion()
    for lines in range(3):
        text = (f"import ctypes{os.linesep * (lines + 1)}"
                f"ctypes.CDLL('libcuda.so.1').cuStreamSynchronize(None)")
        assert _testcapi.run_in_subinterp(text) == 0
    launch()


def greenlets() -> None:
    import greenlet  # type: ignore[import-untyped,unused-ignore]

    def work(depth: int) -> None:
        for _ in range(20):
            descend(depth)
            main.switch()

    main = greenlet.getcurrent()
    workers = [greenlet.greenlet(functools.partial(work, depth)) for depth in range(3)]
    while not all(worker.dead for worker in workers):
        for worker in workers:
            worker.switch()
            launch()


def greenlets_with_pytorch() -> None:
    """Each greenlet runs while the stack above its own frames holds those of another."""
    import greenlet  # type: ignore[import-untyped,unused-ignore]

    def below(calls: int, function: Callable[[], Any]) -> None:
        list(map(below, [calls - 1], [function])) if calls else function()

    def work() -> None:
        while True:
            main.switch()
            model.run_operators()

    model = ctypes.CDLL(sys.argv[2])
    model.start(1, 0)
    main = greenlet.getcurrent()
    workers = [greenlet.greenlet(work) for _ in range(8)]
    for calls, worker in enumerate(workers):
        below(calls, worker.switch)
    for calls in range(12):
        for worker in workers:
            below(calls, lambda: sorted([0], key=lambda _: worker.switch()))


def endless_code() -> None:
    """Makes more code than gtrace keeps."""
    for i in range(1500):
        descend(1)
        run_text("launch()", f"<made {i}>")


def fill_trace() -> None:
    """Allocates, and then makes enough calls for --max-size to drop that call."""
    allocate()
    for i in range(150000):
        cuda.cuMemsetD8_v2(memory, i * i % 251, c_size_t(1 + i * i % 4093))
    launch()


def window() -> None:
    allocate()
    cuda.cuLaunchKernel(*LAUNCH, None)
    cuda.cuProfilerStart()
    launch()


def hang() -> None:
    module = c_void_p()
    assert cuda.cuModuleLoadData(byref(module), b"image") == 0
    assert cuda.cuModuleGetFunction(byref(kernel), module, b"forever") == 0
    launch()
    cuda.cuCtxSynchronize()  # the line that hangs


if __name__ == "__main__":
    if sys.argv[1] != "fork":
        start()
    globals()[sys.argv[1]]()
