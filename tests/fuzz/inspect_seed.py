"""Usage: inspect_seed.py DIRECTORY. Writes inspect_fuzz's first inputs."""

import sys
from pathlib import Path

import binaries

if __name__ == "__main__":
    directory = Path(sys.argv[1])
    directory.mkdir(parents=True, exist_ok=True)
    for name, data in binaries.samples().items():
        (directory / name).write_bytes(data)
    (directory / "mangled").write_bytes(binaries.ptx(b"_ZN2at6kernelILi4ENS_3AddIfEEEEvT0_PKS2_"))
    (directory / "lines").write_bytes(
        b'.version 8.0\n.target sm_80\n.entry k() {\n.loc 1 2 3\n@%p bra a;\n'
        b'.loc 1 4 5, function_name f, inlined_at 1 2 3\nret; // end\n}\n.file 1 "k.cu"\n')
