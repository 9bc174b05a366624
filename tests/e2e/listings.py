"""Builds kernels with source lines, and parses the compilers' own listings of them."""

import os
import re
import shutil
import unittest
from pathlib import Path
from typing import NamedTuple, Optional

import harness
import kernel_corpus as corpus

PATH = f"{harness.ROOT / 'build/nvdisasm'}:{os.environ['PATH']}"
NVDISASM = shutil.which("nvdisasm", path=PATH)
CUOBJDUMP = shutil.which("cuobjdump", path=PATH)
OBJDUMP = shutil.which("llvm-objdump-19")
needs_nvdisasm = unittest.skipUnless(corpus.NVCC and NVDISASM and CUOBJDUMP,
                                     "no nvcc, nvdisasm and cuobjdump from CUDA 13 or later")
needs_objdump = unittest.skipUnless(corpus.CLANG and OBJDUMP, "no clang-19, lld-19 and llvm-19")

SM_TARGETS = ["sm_75", "sm_80", "sm_90", "sm_120"]
GFX_TARGETS = ["gfx803", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1200"]

HEADER = """\
__device__ inline float square(float x) {
    return x * x + 1;
}
__device__ inline float ratio(float x) {
    return square(x) / square(x + 3);
}
"""
SOURCE = """\
#include "ratio.h"
__device__ __attribute__((noinline)) float callee(float x) { return x * 7; }
__global__ void loops(float *p, int n) {
    for (int i = THREAD; i < n; i += 320)
        p[i] = ratio(p[i]);
}
__global__ void calls(float *p) { *p = callee(*p); }
template <typename T> __global__ void picks(T *p, int n) {
    while (p[n] > 1)
        n = p[n] > 5 ? n + 3 : n / 2;
    p[0] = n;
}
template __global__ void picks<double>(double *, int);
"""
KERNELS = {"_Z5loopsPfi", "_Z5callsPf", "_Z5picksIdEvPT_i"}
# Another build: the code of `loops` and `calls` moves, `picks` changes, and `added` is new.
EDITED = (SOURCE.replace("n + 3", "n + 9")
          + "__global__ void added(float *p) { *p = 1 / *p + sqrtf(p[1]); }\n")
SOURCES = {"ratio.h": HEADER, "kernels.cu": SOURCE, "edited.cu": EDITED}


class Instruction(NamedTuple):
    offset: int
    text: str


def cuda() -> Path:
    """Returns a directory of files whose line tables name their sources relative to it."""
    ptx = "nvcc -ptx -arch=compute_75 -DTHREAD=threadIdx.x"
    codes = " ".join(f"-gencode arch=compute_{sm[3:]},code={sm}" for sm in SM_TARGETS)
    return corpus.built("listed-cuda", corpus.NVCC, SOURCES, [
        f"{ptx} -lineinfo kernels.cu edited.cu",
        f"{ptx} -G kernels.cu -o debug.ptx",
        'sed -i "s|$PWD/||" *.ptx',
        f"nvcc -fatbin -lineinfo -Xfatbin -compress-all {codes} kernels.ptx -o all.fatbin",
        "ptxas -arch=sm_90 -lineinfo kernels.ptx -o kernels.cubin",
        "ptxas -arch=sm_90 -lineinfo edited.ptx -o edited.cubin",
        "ptxas -arch=sm_90a -lineinfo kernels.ptx -o specific.cubin",
        "ptxas -arch=sm_90 -g debug.ptx -o debug.cubin",
    ])


def amd() -> Path:
    """Returns a directory of NAME.hsaco files, each with the compiler's listing in NAME.s."""
    clang = ("clang-19 -O2 -x hip -nogpuinc -nogpulib --cuda-device-only --no-gpu-bundle-output "
             "-g -fdebug-compilation-dir=. '-D__device__=__attribute__((device))' "
             "'-D__global__=__attribute__((global))' '-DTHREAD=__builtin_amdgcn_workitem_id_x()' "
             "-Dsqrtf=__builtin_sqrtf")
    commands = [f"{clang} --offload-arch={target} kernels.cu {flag} -o {target}.{extension}"
                for target in GFX_TARGETS for flag, extension in [("-S", "s"), ("-c", "hsaco")]]
    return corpus.built("listed-amd", corpus.CLANG, SOURCES, [
        *commands, f"{clang} --offload-arch=gfx906 edited.cu -c -o edited.hsaco"])


def assembled(source: str, path: Path) -> Path:
    """Assembles code for gfx906 with one kernel, `kernel`, as an object that is not linked."""
    fields = dict(sgpr_count=8, vgpr_count=8, group_segment_fixed_size=0, kernarg_segment_size=0,
                  private_segment_fixed_size=0, kernarg_segment_align=4, wavefront_size=64,
                  max_flat_workgroup_size=64, name="kernel", symbol="kernel.kd")
    entries = ", ".join(f".{key}: {value}" for key, value in fields.items())
    harness.run(["clang-19", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx906", "-c", "-x",
                 "assembler", "-", "-o", path],
                stdin=f".globl kernel\n.type kernel,@function\nkernel:\n{source}\n"
                      f".amdgpu_metadata\n---\namdhsa.version: [1, 2]\n"
                      f"amdhsa.kernels: [{{{entries}}}]\n...\n.end_amdgpu_metadata\n")
    return path


def cuobjdump_listing(path: Path) -> dict[tuple[str, str], list[Instruction]]:
    """Each function's instructions, by its architecture and name."""
    text = harness.run([str(CUOBJDUMP), "-sass", path], env={"PATH": PATH}).stdout
    return {(part.split()[0], function.split()[0]):
            [Instruction(int(offset, 16), " ".join(words.split()))
             for offset, words in re.findall(r"/\*([0-9a-f]{4,})\*/(.*?);", function)]
            for part in text.split("code for ")[1:] for function in part.split("Function : ")[1:]}


def nvdisasm_lines(cubin: Path) -> dict[str, list[list[str]]]:
    """For each instruction of each function, its FILE:LINE and those that it was inlined at."""
    functions: dict[str, list[list[str]]] = {}
    text = harness.run([str(NVDISASM), "-c", "-gi", cubin]).stdout
    for name, body in re.findall(r"(?s)\n\.text\.(\w+):(.*?)(?=\n//-----|\Z)", text):
        places: list[str] = []
        functions[name] = []
        for before in re.split(r"/\*[0-9a-f]{4,}\*/", body)[:-1]:
            named = [f"{file}:{line}" for file, line
                     in re.findall(r'File "(.*?)", line (\d+)', before)]
            places = named if named or "@function" in before else places
            functions[name].append(places)
    return functions


def clang_listing(path: Path) -> dict[str, list[tuple[str, Optional[int], str]]]:
    """For each instruction of each function: its text, the index of the instruction that it
    branches to, and its FILE:LINE."""
    functions = {}
    for name, body in re.findall(r"(?s)\n(\w+): +; @(.*?)\n\.Lfunc_end", path.read_text()):
        labels: dict[str, int] = {}
        found: list[tuple[str, str]] = []
        place = ""
        for line in body.splitlines()[1:]:
            words = " ".join(line.partition(";")[0].split())
            if position := re.match(r"\t\.loc.*; (?:\./)?(\S+:[1-9]\d*):\d+", line):
                place = position[1]
            elif words.endswith(":"):
                labels[words[:-1]] = len(found)
            elif words and not words.startswith("."):
                found.append((words, place))
        functions[name] = [(words, labels.get(words.split()[-1]), place) for words, place in found]
    return functions
