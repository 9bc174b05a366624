"""Finds an nsys, and gives it a trace's data in its own SQLite schema."""

import contextlib
import csv
import glob
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path
from typing import Iterator, Optional

PACKAGE = "nsight-compute"
IN_NSIGHT_COMPUTE = "host/target-linux-x64/nsys"

# The columns of nsys's export that are NOT NULL, or that its summaries read. Like that export,
# the tables have no index.
PLACE = "start end deviceId contextId greenContextId streamId correlationId globalPid"
TABLES = {
    "RUNTIME": "start end eventClass globalTid correlationId nameId returnValue",
    "KERNEL": f"{PLACE} demangledName shortName mangledName registersPerThread gridX gridY gridZ "
              "blockX blockY blockZ staticSharedMemory dynamicSharedMemory localMemoryPerThread "
              "localMemoryTotal gridId",
    "MEMCPY": f"{PLACE} bytes copyKind srcKind dstKind",
    "MEMSET": f"{PLACE} value bytes memKind",
}
COPY_KINDS = {"Host-to-Device": 1, "Device-to-Host": 2, "Device-to-Device": 8}
MEMORY_KINDS = {"Pageable": 0, "Pinned": 1, "Device": 2}


def prints_reports(nsys: str) -> bool:
    """The copy in some Nsight Compute packages only collects."""
    result = subprocess.run([nsys, "stats", "--help-reports", "cuda_gpu_kern_sum"],
                            capture_output=True, text=True)
    return "Instances" in result.stdout


def fetch(conda: str, prefix: Path) -> None:
    print(f"Fetching {PACKAGE} from conda-forge into {prefix} (1.3 GB unpacked).", flush=True)
    shutil.rmtree(prefix, ignore_errors=True)
    result = subprocess.run([conda, "create", "--quiet", "--yes", "--prefix", str(prefix),
                             "--override-channels", "-c", "conda-forge", "--no-deps", PACKAGE])
    if result.returncode:
        shutil.rmtree(prefix, ignore_errors=True)


def copies_in(directory: str, packages: str) -> list[str]:
    """The newest first."""
    return sorted(glob.glob(f"{glob.escape(directory)}/{packages}/{IN_NSIGHT_COMPUTE}"),
                  reverse=True)


def installed() -> list[str]:
    return [*filter(None, [shutil.which("nsys")]), *copies_in("/opt/nvidia", f"{PACKAGE}/*"),
            *copies_in(os.environ.get("CUDA_HOME") or "/usr/local/cuda", f"{PACKAGE}*")]


def first_usable(prefix: Path) -> Optional[str]:
    paths = installed() + copies_in(str(prefix), f"{PACKAGE}*")
    return next((path for path in paths if prints_reports(path)), None)


def find(prefix: Path) -> Optional[str]:
    """$NSYS, or one that is installed, or one that the conda client $CONDA fetches to `prefix`."""
    named = os.environ.get("NSYS")
    if named:
        if not shutil.which(named) or not prints_reports(named):
            raise SystemExit(f"NSYS={named} is not an nsys that prints reports")
        return named
    found = first_usable(prefix)
    conda = os.environ.get("CONDA")
    if not found and conda:
        fetch(conda, prefix)
        found = first_usable(prefix)
    return found


def rows_of(gtrace: Path, trace: Path, report: str) -> Iterator[dict[str, str]]:
    command = [str(gtrace), "stats", "-r", report, "-f", "csv:mem=B", str(trace)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        yield from csv.DictReader(process.stdout)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)


def export(gtrace: Path, trace: Path, path: Path) -> None:
    """Writes every call and operation of one of make_trace's traces, as gtrace lists them."""
    strings: dict[str, int] = {}
    process = 0

    def string(text: str) -> int:
        return strings.setdefault(text, len(strings))

    def span(row: dict[str, str]) -> tuple[int, int]:
        start = int(row["Start (ns)"])
        return start, start + int(row["Duration (ns)"])

    inserts = {table: f"INSERT INTO CUPTI_ACTIVITY_KIND_{table} "
                      f"VALUES ({','.join('?' * len(columns.split()))})"
               for table, columns in TABLES.items()}
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        for table, columns in TABLES.items():
            typed = ", ".join(f"{column} INTEGER" for column in columns.split())
            database.execute(f"CREATE TABLE CUPTI_ACTIVITY_KIND_{table} ({typed})")
        for row in rows_of(gtrace, trace, "cuda_api_trace"):
            process = 1 << 48 | int(row["Pid"]) << 24
            database.execute(inserts["RUNTIME"], (
                *span(row), int(not row["Name"].startswith("cuda")), process | int(row["Tid"]),
                row["CorrID"], string(row["Name"]), row["Result"]))
        for row in rows_of(gtrace, trace, "cuda_gpu_trace"):
            place = (*span(row), 0, row["Ctx"], None, row["Strm"], row["CorrId"], process)
            if row["GrdX"]:
                name = string(row["Name"])
                database.execute(inserts["KERNEL"], (
                    *place, name, name, name, row["Reg/Trd"], row["GrdX"], row["GrdY"],
                    row["GrdZ"], row["BlkX"], row["BlkY"], row["BlkZ"], row["StcSMem (B)"],
                    row["DymSMem (B)"], 0, 0, row["CorrId"]))
            elif row["DstMemKd"]:
                database.execute(inserts["MEMCPY"], (
                    *place, row["Bytes (B)"], COPY_KINDS[row["Name"].split()[-1].rstrip("]")],
                    MEMORY_KINDS[row["SrcMemKd"]], MEMORY_KINDS[row["DstMemKd"]]))
            else:
                database.execute(inserts["MEMSET"],
                                 (*place, 0, row["Bytes (B)"], MEMORY_KINDS[row["SrcMemKd"]]))
        database.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT NOT NULL)")
        database.executemany("INSERT INTO StringIds (value, id) VALUES (?, ?)", strings.items())
        database.execute("CREATE TABLE ENUM_CUDA_MEMCPY_OPER (id INTEGER PRIMARY KEY, label TEXT)")
        database.executemany("INSERT INTO ENUM_CUDA_MEMCPY_OPER (label, id) VALUES (?, ?)",
                             COPY_KINDS.items())
