"""Runs an aarch64 build's programs under qemu-user, without the need for binfmt_misc."""

import os
import unittest
from pathlib import Path
from typing import Any, Optional

# Set by `make test-aarch64`, to where the build's libraries are.
SYSROOT = os.environ.get("GTRACE_TEST_SYSROOT", "")
ELF_START, ELF_AARCH64 = b"\x7fELF", 183
LOADER_VARIABLES = ("LD_PRELOAD", "LD_LIBRARY_PATH")


def tool(name: str) -> str:
    """The name of g++, or of a binutils program, for the build's architecture."""
    return f"aarch64-linux-gnu-{name}" if SYSROOT else name


def is_emulated(program: Path) -> bool:
    if not SYSROOT or not program.is_file():
        return False
    with program.open("rb") as file:
        header = file.read(20)
    return header.startswith(ELF_START) and int.from_bytes(header[18:], "little") == ELF_AARCH64


def adapt(words: list[str], variables: dict[str, str],
          cwd: Optional[Path]) -> tuple[list[str], dict[str, str]]:
    """Returns the command and environment that run a program, under qemu if it is for aarch64.
    Skips the test if it would preload the aarch64 library into a native program."""
    if not is_emulated(Path(cwd or "", words[0])):
        if SYSROOT and "libgtrace.so" in variables.get("LD_PRELOAD", ""):
            raise unittest.SkipTest(f"there is no {Path(words[0]).name} for aarch64 here")
        return words, variables
    # These variables are passed with -E, so that they affect the emulated program and not qemu.
    settings = [word for name in LOADER_VARIABLES if name in variables
                for word in ("-E", f"{name}={variables[name]}")]
    # pauth-impdef replaces the standard cipher for signing pointers, which is slow to emulate.
    return (["qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", SYSROOT, *settings, *words],
            {name: value for name, value in variables.items() if name not in LOADER_VARIABLES})


def skip(reason: str) -> Any:
    """Decorates a test that cannot run under qemu."""
    return unittest.skipIf(SYSROOT, reason)
