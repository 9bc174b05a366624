"""ctypes_client.py FOLDER SCENARIO: uses the fake NCCL in FOLDER through ctypes, as vLLM does."""

import ctypes
import sys
from ctypes import byref, c_size_t, c_void_p

FOLDER = sys.argv[1]
INT8, SUM = 0, 0


class UniqueId(ctypes.Structure):
    _fields_ = [("internal", ctypes.c_byte * 128)]


def check(result: int) -> None:
    assert result == 0, result


class Library:
    """A copy of NCCL, with a communicator of one rank."""

    def __init__(self, name: str) -> None:
        self.api = ctypes.CDLL(f"{FOLDER}/{name}")
        self.comm = c_void_p()
        unique_id = UniqueId()
        check(self.api.ncclGetUniqueId(byref(unique_id)))
        check(self.api.ncclCommInitRank(byref(self.comm), 1, unique_id, 0))

    def all_reduce(self, buffers: list[c_void_p], count: int) -> None:
        check(self.api.ncclAllReduce(*buffers, c_size_t(count), INT8, SUM, self.comm, None))

    def exchange(self, buffers: list[c_void_p], count: int) -> None:
        """Call it in a group."""
        check(self.api.ncclSend(buffers[0], c_size_t(count), INT8, 0, self.comm, None))
        check(self.api.ncclRecv(buffers[1], c_size_t(count), INT8, 0, self.comm, None))


cuda = ctypes.CDLL("libcuda.so.1")


def cuda_buffers() -> list[c_void_p]:
    context, buffers = c_void_p(), [c_void_p(), c_void_p()]
    check(cuda.cuInit(0))
    check(cuda.cuDevicePrimaryCtxRetain(byref(context), 0))
    check(cuda.cuCtxSetCurrent(context))
    for buffer in buffers:
        check(cuda.cuMemAlloc_v2(byref(buffer), c_size_t(4096)))
    return buffers


def plugin() -> None:
    check(ctypes.CDLL(f"{FOLDER}/plugin.so").all_reduce(*cuda_buffers()))  # plugin
    check(cuda.cuCtxSynchronize())
    assert not hasattr(ctypes.CDLL(None), "ncclAllReduce")


def two_copies() -> None:
    buffers = cuda_buffers()
    first, second = Library("libnccl.so.2"), Library("libnccl-copy.so.2")
    assert not hasattr(first.api, "ncclAllToAll")
    check(first.api.ncclGroupStart())
    first.exchange(buffers, 1)
    second.all_reduce(buffers, 2)
    second.all_reduce(buffers, 3)
    assert second.api.ncclGroupEnd() != 0, "the group is the first copy's"
    check(first.api.ncclGroupEnd())
    check(cuda.cuCtxSynchronize())


def steps() -> None:
    """Runs an all-reduce for each line of its input, and prints how many it has run."""
    buffers = cuda_buffers()
    library = Library("libnccl.so.2")
    print(0, flush=True)
    for count, _ in enumerate(sys.stdin, 1):
        library.all_reduce(buffers, count)
        check(cuda.cuCtxSynchronize())
        print(count, flush=True)


def rccl() -> None:
    library = Library("librccl.so.1")
    source, target = (ctypes.create_string_buffer(64) for _ in range(2))
    counts, offsets = (c_size_t * 1)(7), (c_size_t * 1)(0)
    check(library.api.ncclAllToAllv(source, counts, offsets, target, counts, offsets, INT8,
                                    library.comm, None))
    check(library.api.ncclAllToAll(source, source, c_size_t(8), INT8, library.comm, None))


globals()[sys.argv[2]]()
