"""`gtrace control` on running processes: what changes, who may change it, and what cannot harm the
program. test_control_reports.py has what the reports make of it."""

import os
import signal
import struct
import subprocess
import sys
import time

import harness
import hip
import tracing
from controlling import ANNOTATE, Job

EVENTS, OFF, ALL, PRECISE, SAMPLED, STAMPS = range(6)
TIMED, UNTIMED_OFF, UNSAMPLED = 0, 1, 5
GATED = 16
IS_SAMPLED = {"GTRACE_TIMING": "sampled"}
IS_OFF = {"GTRACE_TIMING": "off"}
NOBODY, STRANGER = 65534, 65533
PATIENT = f"--timeout={harness.TIMEOUT_S}"
OPERATIONS_IN_STEP = 4


def as_user(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


def alive_ns(path):
    with open(path, "rb") as trace:
        return struct.unpack_from("<Q", trace.read(96), 80)[0]


class ControlCase(harness.TestCase):
    def start(self, script="steps=1 wait", env=None, name="job", **options):
        return Job(self, self.directory / f"{name}.gtrace", script, env, **options)

    def command(self, *options, status=0, prefix=(), target=None):
        return harness.run([*prefix, harness.GTRACE, "control", PATIENT, "-f", "csv", *options,
                            target or self.directory], status=status)

    def control(self, *options, **more):
        """Returns the settings of the only process."""
        row, = harness.parse_csv(self.command(*options, **more).stdout)
        return row

    def control_files(self):
        return list(self.directory.glob(".gtrace.*.control"))

    def await_ticks(self, job):
        """Waits until the process has had several chances to see a control file."""
        for _ in range(4):
            before_ns = alive_ns(job.path)
            harness.wait_until(lambda: alive_ns(job.path) != before_ns, "the writer's tick")

    def stop(self, job):
        job.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, job.process.pid, os.WSTOPPED)

    def start_command(self, *options):
        """Starts a command for a stopped process, and waits until its request is written."""
        command = subprocess.Popen([harness.GTRACE, "control", PATIENT, *options, self.directory],
                                   env=harness.environment(), start_new_session=True, umask=0)
        self.addCleanup(harness.kill_group, command)
        harness.wait_until(lambda: any(path.stat().st_size for path in self.control_files()),
                           "the request")
        return command

    def leave_request(self, job, *options):
        """Stops the process, and returns a control file whose command was killed. It stays fresh
        however long the test takes."""
        self.stop(job)
        harness.kill_group(self.start_command(*options))
        path, = self.control_files()
        os.utime(path, (time.time() + 3600,) * 2)
        return path


class Settings(ControlCase):
    def test_it_shows_the_settings_and_changes_nothing(self):
        job = self.start(env={**IS_SAMPLED, "RANK": 3})
        row = self.control()
        self.assertEqual(
            [row[key] for key in ("PID", "Rank", "Recording", "Timing", "Backtrace", "Python",
                                  "Reverts")],
            [str(job.process.pid), "3", "on", "sampled", "auto", "cuda", ""])
        for target in (job.path, self.directory / "job", job.process.pid):
            self.assertEqual(self.control(target=target)["PID"], row["PID"])
        self.assertRegex(harness.run([harness.GTRACE, "control", PATIENT, job.path]).stdout,
                         r"\A +PID +Rank ")
        self.assertEqual(job.finish().of_type("mode"), [])
        self.assertEqual(list(self.directory.iterdir()), [job.path])

    def test_each_mode_times_the_work_that_follows(self):
        modes = {"off": OFF, "events": EVENTS, "sampled": SAMPLED, "stamps": STAMPS, "all": ALL,
                 "precise": PRECISE}
        job = self.start("steps=1 wait" + " steps=20 wait" * len(modes),
                         {"GTRACE_TIMING": "precise"})
        for name in modes:
            self.assertEqual(self.control("--timing", name, "--for=1h")["Timing"], name)
            job.go_on()
        trace = job.finish()
        self.assertEqual([mode["timing_mode"] for mode in trace.of_type("mode")], [*modes.values()])
        works = trace.of_type("work")[OPERATIONS_IN_STEP:]
        size = 20 * OPERATIONS_IN_STEP
        parts = {name: works[i * size:(i + 1) * size] for i, name in enumerate(modes)}
        self.assertEqual({name: {work["timing"] for work in part} for name, part in parts.items()},
                         {**dict.fromkeys(modes, {TIMED}), "off": {UNTIMED_OFF},
                          "sampled": {TIMED, UNSAMPLED}})
        self.assertEqual([name for name, part in parts.items()
                          if any(work["flags"] & GATED for work in part)], ["precise"])
        stamped = {stamp["call"] for stamp in trace.of_type("stamp")}
        self.assertTrue(stamped & {work["call"] for work in parts["stamps"]})
        self.assertFalse(stamped & {work["call"] for work in parts["all"]})

    def test_a_context_made_while_timing_is_off_is_timed_afterwards(self):
        job = self.start("init wait steps=1 wait steps=1")
        self.control("--timing=off", "--for=1h")
        job.go_on()
        self.control("--reset")
        self.assertEqual([work["timing"] for work in job.finish().of_type("work")],
                         [UNTIMED_OFF] * OPERATIONS_IN_STEP + [TIMED] * OPERATIONS_IN_STEP)

    def test_a_mode_that_needs_another_start_is_refused_with_the_whole_request(self):
        job = self.start(env=IS_SAMPLED)
        result = self.command("--timing=precise", "--pause", status=1)
        self.assertIn("the nearest mode is --timing=all", result.stderr)
        self.assertEqual(self.control()["Recording"], "on")
        self.assertEqual(job.finish().of_type("mode"), [])

    def test_timing_begins_in_a_job_that_started_without_it(self):
        job = self.start("steps=2 wait steps=3 hold=1900 wait steps=1", IS_OFF)
        self.assertIn("started with --timing=off",
                      self.command("--timing=events", "--for=1h").stderr)
        job.go_on()
        self.control("--reset")
        timings = [work["timing"] for work in job.finish().of_type("work")]
        self.assertEqual(timings[:5 * OPERATIONS_IN_STEP],
                         [UNTIMED_OFF] * 2 * OPERATIONS_IN_STEP + [TIMED] * 3 * OPERATIONS_IN_STEP)
        self.assertEqual(timings[-OPERATIONS_IN_STEP:], [UNTIMED_OFF] * OPERATIONS_IN_STEP)

    def test_that_waits_until_no_stream_is_held(self):
        job = self.start("steps=1 wait hold=10 steps=1", IS_OFF)
        self.control("--timing=events", "--for=1h")
        self.assertEqual([work["timing"] for work in job.finish().of_type("work")],
                         [UNTIMED_OFF] * (OPERATIONS_IN_STEP + 10) + [TIMED] * OPERATIONS_IN_STEP)

    def test_stacks_follow_the_setting(self):
        job = self.start("steps=5 wait" + " steps=5 wait" * 2, {"GTRACE_BACKTRACE": "none"})
        for options in (["--backtrace=all", "--for=1h"], ["--reset"]):
            self.control(*options)
            job.go_on()
        trace = job.finish()
        self.assertEqual([bool(trace.calls[launch["call"]]["stack"])
                          for launch in trace.of_type("launch")],
                         [False] * 15 + [True] * 15 + [False] * 15)
        self.assertIn("controlled.c", str(harness.report(job.path, "lines")))

    def test_python_stacks_follow_the_setting(self):
        script = """
import ctypes, sys
cuda, context, memory = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_uint64()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
for _ in range(4):
    assert cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(64)) == 0
    print("waiting", flush=True)
    sys.stdin.readline()
"""
        job = self.start("", {"GTRACE_PYTHON_BACKTRACE": "none", "ASAN_OPTIONS": "detect_leaks=0"},
                         program=[sys.executable, "-c", script])
        for option, shown in [("--python-backtrace=cuda", "cuda"), ("--backtrace=none", "none"),
                              ("--backtrace=auto", "cuda")]:
            self.assertEqual(self.control(option, "--for=1h")["Python"], shown)
            job.go_on()
        trace = job.finish()
        self.assertEqual([bool(trace.calls[alloc["call"]]["origin"])
                          for alloc in trace.of_type("alloc")], [False, True, False, True])

    def test_a_change_runs_out_in_an_idle_process_after_its_command_was_killed(self):
        job = self.start(env=IS_SAMPLED)
        self.leave_request(job, "--timing=events", "--for=100ms")
        job.process.send_signal(signal.SIGCONT)
        harness.wait_until(lambda: len(tracing.Trace(job.path).of_type("mode")) == 2, "the revert")
        first, second = job.finish().of_type("mode")
        self.assertEqual([first["timing_mode"], second["timing_mode"]], [EVENTS, SAMPLED])
        self.assertEqual(self.control_files(), [])

    def test_overlapping_changes(self):
        self.start(env=IS_SAMPLED)
        for options, timing, reverts in [
            ("--timing=events --for=3h", "events", "timing to sampled in (3h00m|2h5.m)"),
            ("--pause --for=2h", "events", "timing to sampled in .*, recording to on in [12]h.*"),
            ("--resume", "events", "timing to sampled in [23]h..m"),
            ("--timing=all", "all", "timing to sampled in 1m00s"),
            ("--timing=stamps --for=forever", "stamps", ""),
            ("--timing=off --for=1h", "off", "timing to stamps in 1h00m"),
            ("--reset -b all --for=90s", "sampled", "backtrace to auto in 1m30s"),
            ("--reset", "sampled", ""),
        ]:
            row = self.control(*options.split())
            self.assertEqual(row["Timing"], timing)
            self.assertRegex(row["Reverts"], f"^{reverts}$")

    def test_bad_options(self):
        for options, message in [("--timing=fast", "--timing takes events, "),
                                 ("-b some", "--backtrace takes"),
                                 ("--python-backtrace=x", "--python-backtrace takes"),
                                 ("--pause --resume", "either --pause or --resume"),
                                 ("--pause --for=0", "a time above 0"),
                                 ("--pause --for=soon", "a time above 0"),
                                 ("--reset --for=5s", "--for needs a change"),
                                 ("--timeout=never", "--timeout takes")]:
            with self.subTest(options):
                self.assertIn(message, self.command(*options.split(), status=2).stderr)


class Hip(ControlCase, hip.RuntimeCase):
    def start_filling(self, env):
        script = """
import ctypes, sys
runtime, memory = [ctypes.CDLL(path) for path in sys.argv[1:]][-1], ctypes.c_void_p()
assert runtime.hipMalloc(ctypes.byref(memory), ctypes.c_size_t(64)) == 0
for _ in range(5):
    for _ in range(50):
        assert runtime.hipMemsetAsync(memory, 0, ctypes.c_size_t(64), None) == 0
    assert runtime.hipDeviceSynchronize() == 0
    print("waiting", flush=True)
    sys.stdin.readline()
"""
        runtime = hip.BUILD / "env/lib/libamdhip64.so.6" if hip.VERSION == 6 else "libamdhip64.so.5"
        return self.start("", {**env, "ASAN_OPTIONS": "detect_leaks=0"},
                          program=[sys.executable, "-c", script, hip.STAND_IN, runtime])

    def test_timing_begins_in_a_job_that_started_without_it(self):
        job = self.start_filling(IS_OFF)
        self.control("--timing=events", "--for=1h")
        trace = job.finish()
        self.assertEqual([work["timing"] for work in trace.of_type("work")][:70],
                         [UNTIMED_OFF] * 50 + [TIMED] * 20)
        self.assertNotRegex(trace.notes(), "unfinished|missing")

    def test_timing_and_pauses(self):
        job = self.start_filling(IS_SAMPLED)
        for options in ("--timing=events", "--pause", "--resume --timing=off", "--timing=sampled"):
            self.control(*options.split(), "--for=1h")
            job.go_on()
        trace = job.finish()
        timings = [work["timing"] for work in trace.of_type("work")]
        # By chance, the last part may have no sample.
        self.assertEqual([set(timings[:50]), set(timings[50:100]), set(timings[100:150]),
                          set(timings[150:]) - {TIMED}],
                         [{TIMED, UNSAMPLED}, {TIMED}, {UNTIMED_OFF}, {UNSAMPLED}])
        self.assertNotRegex(trace.notes(), "unfinished|missing")


class Pauses(ControlCase):
    def steps_in(self, trace):
        return trace.kernels().get("spin_long", 0)

    def test_a_pause_leaves_out_calls_but_not_their_allocations(self):
        job = self.start("steps=1 alloc=1000 wait steps=2 free alloc=2000 fork wait steps=4")
        self.assertEqual(self.control("--pause", "--for=forever")["Recording"], "paused")
        job.go_on()
        self.assertEqual(self.control("--resume")["Reverts"], "")
        trace = job.finish()
        self.assertEqual(self.steps_in(trace), 5)
        self.assertEqual([(record["type"], record["bytes"]) for record in trace.records
                          if record["type"] in ("alloc", "free") and not record["call"]],
                         [("free", 0), ("alloc", 2000)])
        self.assertEqual(harness.traces_in(self.directory), [job.path])

    @harness.not_under("tsan", because="it allows no threads in the child of a threaded process")
    def test_a_forked_child_inherits_only_a_pause_that_does_not_end(self):
        if not hip.has_back_end("hip"):
            self.skipTest("built without the HIP back end")
        for lasts, annotations in [("1h", 2), ("forever", 0)]:
            with self.subTest(lasts):
                (self.directory / lasts).mkdir()
                job = self.start(f"{ANNOTATE} wait fork", {"GTRACE_TRACE_FORK_BEFORE_EXEC": 1},
                                 name=f"{lasts}/job")
                self.control("--pause", "--for", lasts, target=job.path)
                job.finish()
                child, = set(harness.traces_in(job.path.parent)) - {job.path}
                self.assertEqual(len(tracing.Trace(child).of_type("annotation")), annotations)

    def test_resuming_shows_a_hang_that_began_in_the_pause_until_it_ends(self):
        job = self.start("steps=1 hang wait", {"GTRACE_PAUSED": 1})

        def report():
            result = harness.run([harness.GTRACE, "stats", "--stuck-after=1ms", job.path])
            return result.stdout + result.stderr

        self.control("--resume", "--for=1h")
        harness.wait_until(lambda: "has been in cuStreamSynchronize" in report(), "the hang")
        job.go_on()
        self.assertNotIn("Post-mortem", report())
        trace = job.finish()
        call, = trace.calls.values()
        self.assertGreaterEqual(call["start_ns"], trace.of_type("window")[0]["host_ns"])

    def test_a_process_can_start_paused(self):
        job = self.start("steps=1 wait steps=2", {"GTRACE_PAUSED": 1})
        self.assertEqual(self.control()["Recording"], "paused")
        self.assertEqual(self.control("--resume", "--for=1h")["Reverts"],
                         "recording to paused in 1h00m")
        self.assertEqual(self.steps_in(job.finish()), 2)

    def test_a_file_resumes_a_process_that_has_not_yet_used_the_gpu(self):
        started = self.directory / "started"
        env = {"GTRACE_PAUSED": 1, "GTRACE_RESUME_FILE": started}
        early, late = (self.start("wait steps=3", env, name) for name in ("early", "late"))
        self.assertEqual(self.steps_in(early.finish()), 0)
        started.touch()
        self.assertEqual(self.steps_in(late.finish()), 3)

    def test_resuming_overrides_a_delay_until_it_is_reset(self):
        job = self.start("steps=1 wait steps=2 wait steps=4", {"GTRACE_DELAY": "10h"})
        self.assertEqual(self.control()["Recording"], "scheduled (off)")
        self.control("--resume", "--for=1h")
        job.go_on()
        self.control("--reset")
        self.assertEqual(self.steps_in(job.finish()), 2)

    def test_resuming_after_the_last_capture_range_brings_memory_up_to_date(self):
        job = self.start("range=1 alloc=1000 steps=1 range=0 steps=2 free alloc=2000 wait steps=4",
                         {"GTRACE_CAPTURE_RANGE": "cudaProfilerApi"})
        self.control("--resume", "--for=1h")
        trace = job.finish()
        self.assertEqual(self.steps_in(trace), 5)
        self.assertEqual([(record["type"], record["bytes"]) for record in trace.records
                          if record["type"] in ("alloc", "free")][-3:],
                         [("alloc", 1000), ("free", 0), ("alloc", 2000)])

    def test_capture_ranges_go_on_under_a_pause(self):
        job = self.start("steps=1 wait range=1 steps=2 wait steps=4 range=0 steps=8",
                         {"GTRACE_CAPTURE_RANGE": "cudaProfilerApi"})
        self.control("--pause", "--for=1h")
        job.go_on()
        self.assertEqual(self.control("--reset")["Recording"], "scheduled (on)")
        self.assertEqual(self.steps_in(job.finish()), 4)


class Channel(ControlCase):
    def test_it_names_the_processes_that_did_not_answer_or_have_ended(self):
        jobs = [self.start(env={"RANK": rank, "WORLD_SIZE": 4}, name=f"rank{rank}")
                for rank in range(4)]
        jobs[2].finish()
        harness.kill_group(jobs[3].process)
        paths = [job.path for job in jobs]
        result = self.command("--pause", "--for=1h", *paths[1:], target=paths[0])
        self.assertEqual(sorted(row["Rank"] for row in harness.parse_csv(result.stdout)),
                         ["0", "1"])
        for path in paths[2:]:
            self.assertIn(f"{path.name}: its process is not running", result.stderr)
        self.stop(jobs[1])
        result = self.command("--reset", "--timeout=50ms", paths[2], target=paths[1], status=1)
        self.assertIn("rank1.gtrace: its process did not answer", result.stderr)
        self.assertEqual(self.control_files(), [])
        jobs[1].process.send_signal(signal.SIGCONT)
        self.assertEqual(self.control(target=paths[1])["Recording"], "paused")
        self.assertIn("not running", self.command(target=paths[2], status=1).stderr)

    def test_an_interrupted_command_withdraws_its_request(self):
        self.stop(self.start())
        command = self.start_command("--pause")
        self.assertEqual(self.control_files()[0].stat().st_mode & 0o777, 0o600)
        command.terminate()
        self.assertEqual(command.wait(harness.TIMEOUT_S), -signal.SIGTERM)
        self.assertEqual(self.control_files(), [])

    def test_commands_at_the_same_time_all_get_through(self):
        self.start()
        commands = [subprocess.Popen([harness.GTRACE, "control", PATIENT, "--for=1h", option,
                                      self.directory], stdout=subprocess.DEVNULL)
                    for option in ("--timing=all", "--backtrace=all", "--pause")]
        self.assertEqual([command.wait(harness.TIMEOUT_S) for command in commands], [0] * 3)
        row = self.control()
        self.assertEqual([row["Timing"], row["Backtrace"], row["Recording"]],
                         ["all", "all", "paused"])

    def test_an_old_request_is_removed_and_not_obeyed(self):
        job = self.start()
        os.utime(self.leave_request(job, "--pause"), (1, 1))
        job.process.send_signal(signal.SIGCONT)
        harness.wait_until(lambda: not self.control_files(), "the file's removal")
        self.assertEqual(job.finish().of_type("mode"), [])

    def test_the_next_run_removes_what_a_killed_command_and_job_left(self):
        job = self.start()
        os.utime(self.leave_request(job, "--pause"), (1, 1))
        harness.kill_group(job.process)
        self.start(name="next").finish()
        self.assertEqual(list(self.directory.glob(".*")), [])

    def test_nothing_in_the_files_place_harms_the_program(self):
        job = self.start("steps=1 wait steps=1")
        path = self.leave_request(job, "--pause")
        request = path.read_bytes()
        path.unlink()
        job.process.send_signal(signal.SIGCONT)
        victim = self.directory / "victim"
        victim.write_bytes(request)
        victim.chmod(0o600)

        def write(content, mode=0o600):
            path.touch(0o600)
            path.chmod(mode)
            path.write_bytes(content)

        for name, make in {
            "empty": lambda: write(b""),
            "cut": lambda: write(request[:-1]),
            "damaged": lambda: write(request[:24] + b"\x01" + request[25:]),
            "large": lambda: write(b"\xff" * (1 << 20)),
            "open to others": lambda: write(request, 0o666),
            "a pipe": lambda: os.mkfifo(path),
            "a symbolic link": lambda: path.symlink_to(victim),
            "a hard link": lambda: os.link(victim, path),
        }.items():
            with self.subTest(name):
                make()
                self.await_ticks(job)
                path.unlink(missing_ok=True)
        self.assertEqual(victim.read_bytes(), request)
        path.mkdir()
        self.assertIn("is in the way", self.command(status=1).stderr)
        path.rmdir()
        write(b"garbage")
        os.utime(path, (1, 1))
        self.assertEqual(self.control()["Recording"], "on")
        self.assertEqual(job.finish().kernels()["spin_long"], 2)

    def test_it_follows_a_trace_that_has_moved(self):
        (self.directory / "old").mkdir()
        self.start(name="old/job")
        (self.directory / "old").rename(self.directory / "new")
        link = self.directory / "link.gtrace"
        link.symlink_to("new/job.gtrace")
        self.assertEqual(self.control("--pause", target=link)["Recording"], "paused")

    def test_changes_while_threads_launch_lose_nothing(self):
        job = self.start("crowd", IS_SAMPLED)
        for options in ("--timing=events -b all", "--timing=off", "--timing=stamps -b none",
                        "--timing=all --for=10ms", "--reset"):
            self.control(*options.split())
        trace = job.finish()
        self.assertEqual(trace.kernels(), {"spin_short": int(job.output)})
        self.assertNotRegex(trace.notes(), "unfinished|lost|missing")

    def test_changes_amid_captures_held_streams_chains_and_forks_do_no_harm(self):
        for started in ("off", "sampled", "precise"):
            with self.subTest(started):
                log = self.directory / f"{started}.log"
                job = self.start("mix", {"GTRACE_TIMING": started, "GTSIM_LOG": log}, started)
                for options in ("--timing=events -b all", "--pause", "--timing=stamps -b none",
                                "--timing=off", "--timing=sampled", "--timing=all --pause"):
                    self.control(*options.split(), "--for=15ms", target=job.path)
                self.assertNotRegex(job.finish().notes(), "unfinished|lost|missing")
                self.assertNotIn("misuse", log.read_text())

    def test_pauses_while_threads_allocate_leave_no_memory_behind(self):
        job = self.start(f"{ANNOTATE} crowd")
        for _ in range(4):
            self.control("--pause", "--for=15ms")
        self.control("--reset")
        trace = job.finish()
        sizes = [alloc["bytes"] for alloc in trace.of_type("alloc")]
        self.assertEqual(sizes.count(256), len(trace.of_type("free")))
        self.assertNotRegex(trace.notes(), "unfinished|lost|missing|unmatched|unended")


@harness.not_under("asan", "tsan", because="another user cannot write the sanitizer's log")
class Users(ControlCase):
    def setUp(self):
        super().setUp()
        self.need([*as_user(NOBODY), harness.GTRACE, "--version"], "cannot run as another user")
        self.directory.chmod(0o1777)
        self.job = self.start(user=NOBODY, group=NOBODY, umask=0)

    def test_only_the_jobs_user_and_root_control_it(self):
        self.assertIn("only the user who runs the job (uid 65534) and root",
                      self.command("--pause", prefix=as_user(STRANGER), status=1).stderr)
        closed_umask = ["sh", "-c", 'umask 777; exec "$@"', "sh"]
        self.assertEqual(self.control(prefix=[*as_user(NOBODY), *closed_umask])["Recording"], "on")
        self.assertEqual(self.control("--pause", prefix=closed_umask)["Recording"], "paused")

    def test_the_process_ignores_another_users_request(self):
        path = self.leave_request(self.job, "--pause")
        os.chown(path, STRANGER, STRANGER)
        path.chmod(0o666)
        self.job.process.send_signal(signal.SIGCONT)
        self.await_ticks(self.job)
        self.assertIn("cannot be removed", self.command(prefix=as_user(NOBODY), status=1).stderr)
        self.assertEqual(self.job.finish().of_type("mode"), [])
        root_job = self.start(name="root")
        self.job.path.unlink()
        path.unlink()
        os.chown(self.leave_request(root_job, "--pause"), STRANGER, STRANGER)
        root_job.process.send_signal(signal.SIGCONT)
        self.await_ticks(root_job)
        self.assertEqual(root_job.finish().of_type("mode"), [])
