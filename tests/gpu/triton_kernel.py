"""The Triton workload's kernel. Triton resolves a kernel's names among its module's globals."""

import triton
import triton.language as tl


@triton.jit
def add_index(values, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(values + index, tl.load(values + index) + index)
