"""A pid in place of a trace: it stands for what the process and its descendants are writing."""

import os
import shutil
import subprocess

import harness
from tracing import PROGRAMS, TracedCase

HANGS = PROGRAMS / "named_kernels"


class Pids(TracedCase):
    def start(self, *command, lines=1, traced=True):
        """Starts a command, and returns it when it has printed that many lines."""
        env = {**harness.SIMULATOR, "GTRACE_QUIET": 1,
               **({"LD_PRELOAD": harness.PRELOAD} if traced else {})}
        process = subprocess.Popen([str(word) for word in command], env=harness.environment(env),
                                   cwd=self.directory, stdout=subprocess.PIPE, text=True,
                                   start_new_session=True)
        self.addCleanup(process.stdout.close)
        self.addCleanup(harness.kill_group, process)
        for _ in range(lines):
            self.assertTrue(process.stdout.readline())
        return process

    def stats(self, operand, status=0):
        return harness.run([harness.GTRACE, "stats", "-r", "cuda_gpu_kern_sum", "-f", "csv",
                            operand], cwd=self.directory, status=status)

    def kernels(self, operand):
        return {row["Name"]: int(row["Instances"])
                for row in harness.parse_csv(self.stats(operand).stdout)}

    def test_a_pid_stands_for_its_own_trace_and_for_those_of_its_descendants(self):
        alone = self.start(HANGS, "exit", 1, "forever_alone")
        job = self.start("sh", "-c", '"$0" exit 2 forever_a & ("$0" exit 3 forever_b; :) & wait',
                         HANGS, lines=2)
        self.assertEqual(self.kernels(alone.pid), {"forever_alone": 1})
        self.assertEqual(self.kernels(job.pid), {"forever_a": 2, "forever_b": 3})
        thread = max(set(os.listdir(f"/proc/{alone.pid}/task")) - {str(alone.pid)})
        self.assertEqual(self.kernels(thread), {"forever_alone": 1})

    def test_the_launchers_pid_works_and_a_renamed_trace_is_found(self):
        launcher = self.start(harness.GTRACE, "record", "-o", "run", HANGS, "exit", 2, "forever",
                              traced=False)
        (self.directory / "run.gtrace").rename(self.directory / "a (deleted)")
        self.assertEqual(self.kernels(launcher.pid), {"forever": 2})

    def test_a_file_or_a_run_that_is_named_like_the_pid_comes_first(self):
        pid = self.start(HANGS, "exit", 1, "forever").pid
        stored = harness.ROOT / "examples/matrixMul.gtrace"
        for name in (f"{pid}", f"{pid}.gtrace"):
            shutil.copy(stored, self.directory / name)
            self.assertEqual(self.kernels(pid), self.kernels(stored))
            (self.directory / name).unlink()

    def test_a_pid_without_traces_gets_the_reason(self):
        idle = ("sh", "-c", "echo ready; sleep 600")
        deleted = self.start(HANGS, "exit", 1, "forever")
        harness.traces_in(self.directory)[0].unlink()
        for operand, reason in (
                (2**31 - 1, "no such file, and no process has this pid"),
                (2**64 + 1, "No such file or directory"), (0, "No such file or directory"),
                (self.start(*idle, traced=False).pid, "is not traced"),
                (self.start(*idle).pid, "is traced, but is writing no trace"),
                (deleted.pid, "a trace that was deleted|is writing no trace")):
            with self.subTest(reason):
                self.assertRegex(self.stats(operand, status=1).stderr, reason)
