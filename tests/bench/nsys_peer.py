"""Finds an nsys that prints reports, or fetches one."""

import glob
import os
import shutil
import subprocess
from pathlib import Path
from typing import Optional

PACKAGE = "nsight-compute"
CONDA_CREATE = Path(__file__).resolve().parents[2] / "packaging/setup/conda-create.sh"
IN_NSIGHT_COMPUTE = "host/target-linux-x64/nsys"


def prints_reports(nsys: str) -> bool:
    """Whether this nsys can print reports. The one in some Nsight Compute packages cannot."""
    result = subprocess.run([nsys, "stats", "--help-reports", "cuda_gpu_kern_sum"],
                            capture_output=True, text=True)
    return "Instances" in result.stdout


def fetch(prefix: Path) -> None:
    print(f"Fetching {PACKAGE} from conda-forge into {prefix} (1.3 GB unpacked).", flush=True)
    shutil.rmtree(prefix, ignore_errors=True)
    if subprocess.run([CONDA_CREATE, prefix, "--no-deps", PACKAGE]).returncode:
        shutil.rmtree(prefix, ignore_errors=True)


def copies_in(directory: str, packages: str) -> list[str]:
    """Returns the nsys programs in the matching packages, newest first."""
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
    if not found and os.environ.get("CONDA"):
        fetch(prefix)
        found = first_usable(prefix)
    return found
