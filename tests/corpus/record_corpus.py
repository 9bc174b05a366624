"""Records the jobs of the corpus on a GPU, and measures what each fix gains.

It writes a trace of each form of each job, and truth.csv, into a folder. tests/traces/README.md
describes them.
"""

import argparse
import csv
import dataclasses
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Optional

HERE = Path(__file__).resolve().parent
UNTRACED_TURNS = 2
TIMEOUT_S = 120


@dataclasses.dataclass(frozen=True)
class Job:
    source: str
    steps: int
    # Each form, with the findings that describe its fault. The next form fixes that fault.
    forms: dict[str, str]
    ranks: int = 1
    also_sampled: bool = False


def one_fault(findings: str) -> dict[str, str]:
    return {"faulty": findings, "fixed": ""}


HEALTHY = {"healthy": ""}
COPIES = {"pageable": "pageable-copy", "pinned": "no-overlap", "fixed": ""}
JOBS = {
    "grad_norms": Job("jobs_torch.py", 20, one_fault("sync-in-loop"), also_sampled=True),
    "images": Job("jobs_torch.py", 20, COPIES, also_sampled=True),
    "loader": Job("jobs_torch.py", 30, one_fault("gpu-idle"), also_sampled=True),
    "emptied_cache": Job("jobs_torch.py", 20, one_fault("alloc-in-loop")),
    "decoding": Job("jobs_torch.py", 100, one_fault("launch-bound"), also_sampled=True),
    "masks": Job("jobs_torch.py", 50, one_fault("sync-in-loop")),
    "checkpoints": Job("jobs_torch.py", 40, one_fault("gpu-idle pageable-copy")),
    "accumulation": Job("jobs_torch.py", 20, HEALTHY),
    "lengths": Job("jobs_torch.py", 30, HEALTHY, also_sampled=True),
    "compiled": Job("jobs_torch.py", 40, HEALTHY),
    "straggler": Job("jobs_torch.py", 20, one_fault("straggler gpu-idle"), ranks=2),
    "jax_waits": Job("jobs_jax.py", 200, one_fault("sync-in-loop")),
    "jax_host_batches": Job("jobs_jax.py", 40, one_fault("gpu-idle")),
    "jax_eager": Job("jobs_jax.py", 50, one_fault("launch-bound")),
    "cupy_residual": Job("jobs_cupy.py", 300, one_fault("sync-in-loop")),
    "cupy_boundary": Job("jobs_cupy.py", 20, one_fault("round-trip pageable-copy")),
    "cupy_rows": Job("jobs_cupy.py", 50, one_fault("launch-bound")),
    "scratch": Job("jobs.cu", 200, one_fault("alloc-in-loop"), also_sampled=True),
    "frames": Job("jobs.cu", 200, COPIES),
    "rows": Job("jobs.cu", 40, one_fault("small-copies")),
    "unchecked": Job("jobs.cu", 100, one_fault("api-error")),
}


def marked_lines(name: str, form: str) -> str:
    source = JOBS[name].source
    lines = enumerate((HERE / source).read_text().splitlines(), 1)
    return " ".join(f"{source}:{number}" for number, text in lines
                    if re.search(rf"(#|//) {name}-({form}|\*)$", text))


class Run:
    """A job's processes, which load their modules at once and then wait for their turn."""

    def __init__(self, name: str, forms: list[str], options: argparse.Namespace,
                 trace: Optional[str] = None, timing: str = "events") -> None:
        job = JOBS[name]
        command = [options.build / "tests/corpus/jobs"] if job.source.endswith(".cu") else [
            sys.executable, HERE / job.source]
        command += [name, str(job.steps), *forms]
        self.meeting = tempfile.TemporaryDirectory()
        self.processes = []
        for rank in range(job.ranks):
            variables, tracer = dict(os.environ), []
            if job.ranks > 1:
                variables.update(RANK=str(rank), WORLD_SIZE=str(job.ranks), GLOO_SOCKET_IFNAME="lo",
                                 MEETING_FILE=f"{self.meeting.name}/file")
            if trace:
                output = options.folder / trace
                if job.ranks > 1:
                    output.mkdir(exist_ok=True)
                    output /= f"rank{rank}"
                tracer = [options.gtrace, "record", "-f", f"--timing={timing}", "-o", output]
            self.processes.append(subprocess.Popen([*tracer, *command], env=variables, text=True,
                                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE))

    def await_loading(self) -> None:
        for process in self.processes:
            assert process.stdout
            process.stdout.readline()

    def measure(self) -> dict[str, float]:
        """Returns the first rank's time for a step of each form, in milliseconds."""
        try:
            for process in self.processes:
                assert process.stdin
                print(file=process.stdin, flush=True)
            outputs = [process.communicate(timeout=TIMEOUT_S)[0] for process in self.processes]
        finally:
            for process in self.processes:
                process.terminate()
        for process in self.processes:
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, process.args)
        times = re.findall(r"^(\w+) ([\d.]+)$", outputs[0], re.MULTILINE)
        return {form: statistics.mean(float(ms) for each, ms in times if each == form)
                for form, _ in times}


@dataclasses.dataclass
class Recording:
    name: str
    untraced: Optional[Run]
    traced: dict[str, Run]  # by the name of the trace


def start(name: str, options: argparse.Namespace) -> Recording:
    forms = list(JOBS[name].forms)
    traced = {f"{name}-{form}": Run(name, [form], options, f"{name}-{form}") for form in forms}
    if JOBS[name].also_sampled:
        trace = f"{name}-{forms[0]}-sampled"
        traced[trace] = Run(name, forms[:1], options, trace, "sampled")
    untraced = Run(name, forms * UNTRACED_TURNS, options) if len(forms) > 1 else None
    return Recording(name, untraced, traced)


def measure(recording: Recording) -> list[dict[str, object]]:
    job, rows = JOBS[recording.name], []
    untraced_ms = recording.untraced.measure() if recording.untraced else {}
    for trace, run in recording.traced.items():
        (form, traced_ms), = run.measure().items()
        rows.append({"trace": trace, "job": recording.name, "form": form,
                     "findings": job.forms[form],
                     "lines": job.forms[form] and marked_lines(recording.name, form),
                     "steps": job.steps, "traced_ms": f"{traced_ms:.4f}",
                     "untraced_ms": f"{untraced_ms[form]:.4f}" if untraced_ms else ""})
        print(*rows[-1].values(), flush=True)
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--gtrace", type=Path, required=True)
    parser.add_argument("--only", default=",".join(JOBS), metavar="JOB,...")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    recordings = [start(name, options) for name in options.only.split(",")]
    for recording in recordings:
        for run in filter(None, [recording.untraced, *recording.traced.values()]):
            run.await_loading()
    rows: list[dict[str, object]] = []
    status = 0
    for recording in recordings:
        try:
            rows += measure(recording)
        except (OSError, subprocess.SubprocessError) as error:
            print(f"{recording.name} failed: {error}", file=sys.stderr)
            for run in recording.traced.values():
                for process in run.processes:
                    process.terminate()
            status = 1
            continue
        with open(options.folder / "truth.csv", "w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)
    return status


if __name__ == "__main__":
    sys.exit(main())
