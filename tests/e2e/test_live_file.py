"""Whatever is done to the trace of a running program, the program runs on, and gtrace keeps what
can be kept."""

import os
import shutil
import signal
import subprocess

import harness
import steps

BEFORE = "kernel=before launch=9000 sync say=ready wait kernel=after"


def cut_to(size):
    return lambda path: os.truncate(path, size(path.stat().st_size))


def punch(offset):
    return lambda path: subprocess.run(
        ["fallocate", "--punch-hole", "--offset", str(offset), "--length", "16384", path],
        check=True)


class LiveCase(steps.TestCase):
    def pause_midway(self, rest, *conditions, env=None):
        """Starts a run, and returns when its first launches are all in data frames."""
        run = self.new_run(env)
        run.spoil_disk(*conditions)
        run.start(f"{BEFORE} {rest}")
        run.hear("ready")
        copy = run.directory / "copy" / "a.gtrace"
        copy.parent.mkdir()

        def is_written():
            # With no trace id, a reader cannot find the buffers, and sees only the data frames.
            copy.write_bytes(bytes(48) + run.trace.read_bytes()[48:])
            return "cuStreamSynchronize" in harness.api_counts(copy)
        harness.wait_until(is_written, "the data frames")
        return run

    def await_warning(self, run, text):
        harness.wait_until(lambda: text in run.stderr(), f"a warning with {text}")


class Truncation(LiveCase):
    def check_later_calls(self, run, count, names_are_whole=True):
        self.assertEqual(harness.kernel_counts(run.trace)["after"], count)
        result = run.stats()
        self.assertIn("truncated while it was being written", result.stderr)
        self.assertNotRegex(result.stderr, "lost|cut short")
        self.assertEqual("(unknown)" not in result.stdout, names_are_whole)
        self.assertEqual(list(run.disk.iterdir()), [run.trace])

    def test_what_comes_later_is_readable_after_an_exit(self):
        for name, spoil in (("to nothing", cut_to(lambda size: 0)),
                            ("inside the header", cut_to(lambda size: 60)),
                            ("to half", cut_to(lambda size: size // 2)),
                            ("echo", lambda path: path.write_text("\n")),
                            ("echo in a pass", lambda path: path.write_bytes(b"\n" + bytes(95))),
                            ("a hole in the header", punch(0))):
            with self.subTest(name):
                run = self.pause_midway("launch=5000")
                spoil(run.trace)
                run.proceed()
                self.assertEqual(run.end(), 0)
                self.assertRegex(run.stderr(), r"\Agtrace: .* was truncated; [^\n]*\n\Z")
                # The hole takes the definitions of the earlier calls that are left.
                self.check_later_calls(run, 5000, names_are_whole="hole" not in name)
                self.assertEqual("before" in harness.kernel_counts(run.trace), name == "to half")

    def test_a_hole_costs_only_its_own_data_frames(self):
        run = self.pause_midway("launch=5000")
        punch(4096)(run.trace)
        run.proceed()
        self.assertEqual(run.end(), 0)
        self.assertEqual(harness.kernel_counts(run.trace)["after"], 5000)
        self.assertRegex(run.stats().stderr, "truncated while|damaged")

    def test_a_kill_after_the_repair_loses_no_later_call(self):
        for conditions in ((), ("network",)):
            with self.subTest(conditions):
                run = self.pause_midway("launch=100 kill", *conditions)
                os.truncate(run.trace, 0)
                self.await_warning(run, "truncated")
                run.proceed()
                self.assertEqual(run.end(), -signal.SIGKILL)
                for condition in conditions:
                    (run.disk / condition).unlink()
                self.check_later_calls(run, 100)

    def test_nor_does_a_kill_before_the_repair(self):
        run = self.pause_midway("launch=100 kill")
        run.spoil_disk("stalled")
        harness.wait_until((run.disk / "waiting").exists, "the writer to stall")
        os.truncate(run.trace, 0)
        run.proceed()
        self.assertEqual(run.end(), -signal.SIGKILL)
        for name in ("stalled", "waiting"):
            (run.disk / name).unlink()
        self.assertEqual(run.trace.stat().st_size, 0)
        self.check_later_calls(run, 100)

    def test_a_rotated_copy_gets_none_of_the_later_calls(self):
        run = self.pause_midway("launch=100 kill")
        rotated = shutil.copy(run.trace, run.directory / "rotated.gtrace")
        os.truncate(run.trace, 0)
        self.await_warning(run, "truncated")
        harness.wait_until(lambda: harness.dump(rotated)[-1]["buffers_missing"],
                           "the copy to be out of date")
        run.proceed()
        self.assertEqual(run.end(), -signal.SIGKILL)
        self.assertEqual(harness.kernel_counts(rotated), {"before": 9000})
        self.check_later_calls(run, 100)

    def test_under_a_size_limit(self):
        run = self.pause_midway("launch=70000", env={"GTRACE_MAX_SIZE": "256K",
                                                     "GTSIM_KERNEL_NS": 1})
        os.truncate(run.trace, 20_000)
        run.proceed()
        self.assertEqual(run.end(), 0)
        self.assertLessEqual(run.trace.stat().st_size, 256 << 10)
        self.assertEqual(steps.launches(run.trace)[0][-1], 79_000)

    def test_appended_text_is_removed(self):
        run = self.pause_midway("launch=100")
        with open(run.trace, "ab") as trace:
            trace.write(b"text\n" * 10_000)
        run.proceed()
        self.assertEqual(run.end(), 0)
        self.assert_holds_returned(run)
        self.assertNotRegex(run.stats().stderr, "truncated|damaged|cut short")

    def test_the_buffer_file_is_hidden_and_read_only(self):
        run = self.pause_midway("")
        buffers, = set(run.disk.iterdir()) - {run.trace}
        self.assertRegex(buffers.name, r"^\.")
        self.assertEqual(buffers.stat().st_mode & 0o222, 0)


class Removal(LiveCase):
    def open_files(self, run):
        paths = (os.path.realpath(link) for link in os.scandir(f"/proc/{run.process.pid}/fd"))
        return [path for path in paths if path.startswith(str(run.disk))]

    def test_a_deleted_trace_takes_no_more_room(self):
        for name, remove in (("file", lambda run: run.trace.unlink()),
                             ("directory", lambda run: shutil.rmtree(run.disk)),
                             ("as NFS does it",
                              lambda run: run.trace.rename(run.disk / ".nfs0001"))):
            with self.subTest(name):
                run = self.pause_midway("launch=20000 say=done wait", env={"GTRACE_QUIET": 0})
                remove(run)
                self.await_warning(run, "was deleted")
                run.proceed()
                run.hear("done")
                harness.wait_until(lambda: not self.open_files(run), "the files to be closed")
                run.proceed()
                self.assertEqual(run.end(), 0)
                self.assertRegex(run.stderr(), r"\Agtrace: [^\n]*nothing more is recorded\n\Z")
                self.assertEqual(list(run.directory.rglob("*.buffers")), [])

    def test_what_is_copied_over_a_trace_stays_as_it_is(self):
        other = self.new_run()
        other.complete("launch=3")
        for content in (other.trace.read_bytes(), b"precious" * 100_000):
            run = self.pause_midway("launch=20000")
            with open(run.trace, "r+b") as trace:
                run.process.send_signal(signal.SIGSTOP)
                os.waitid(os.P_PID, run.process.pid, os.WSTOPPED)
                trace.truncate()
                trace.write(content)
            run.process.send_signal(signal.SIGCONT)
            run.proceed()
            self.assertEqual(run.end(), 0)
            self.assertIn("was overwritten", run.stderr())
            self.assertEqual(run.trace.read_bytes(), content)
            self.assertEqual(list(run.disk.iterdir()), [run.trace])

    def test_a_renamed_trace_or_directory_is_followed(self):
        for ending, status in (("", 0), ("kill", -signal.SIGKILL)):
            with self.subTest(ending):
                run = self.pause_midway(f"launch=100 {ending}", env={"GTRACE_QUIET": 0})
                run.trace.rename(run.disk / "b.gtrace")
                run.disk = run.disk.rename(run.directory / "moved")
                run.trace = run.disk / "b.gtrace"
                run.proceed()
                self.assertEqual(run.end(), status)
                self.assert_holds_returned(run)
                if not ending:
                    self.assertIn("wrote moved/b.gtrace", run.stderr())
                    self.assertEqual(list(run.disk.iterdir()), [run.trace])
