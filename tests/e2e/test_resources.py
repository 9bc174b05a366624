"""On a bad or full disk, the program keeps running, gtrace warns once, and the trace counts the
calls that were lost."""

import os
import signal

import harness
import steps
import tracing

MANY = 40_000


class ResourceCase(steps.TestCase):
    def assert_one_warning(self, stderr, cause):
        self.assertRegex(stderr, f"\\Agtrace: [^\n]*{cause}[^\n]*\n\\Z")

    def assert_loss_is_exact(self, run, script):
        whole = self.new_run()
        whole.complete(script)
        made = sum(harness.api_counts(whole.trace).values())
        lost = made - sum(harness.api_counts(run.trace).values())
        self.assertGreater(lost, 1)
        self.assert_every_report_notes(run, f": {lost} lost calls")
        self.assertNotRegex(run.stats().stderr, "cut short|damaged")


class NoRoom(ResourceCase):
    def fill_disk_for_a_while(self, run):
        """Makes the disk full from when the program says "ready" until it says "full". Returns the
        number of data frames that had been written by then."""
        run.hear("ready")
        run.spoil_disk("full")
        run.proceed()
        run.hear("full")
        frames = run.state()["frames"]
        (run.disk / "full").unlink()
        return frames

    def run_on_small_disk(self, size, script, afterwards="true"):
        self.need(["unshare", "-rm", "mount", "-t", "tmpfs", "none", self.directory],
                  "a mount is not permitted here")
        run = self.new_run({"GTSIM_KERNEL_NS": 1})
        result = run.complete(f"{script} say=done", within=[
            "unshare", "-rm", "sh", "-ec", f'mount -t tmpfs -o size={size} none disk; "$@"; '
            f"{afterwards}; cp disk/a.gtrace .", "sh"])
        run.trace = run.directory / "a.gtrace"
        self.assertEqual(result.stdout, "done\n")
        return run, result.stderr

    def check_newest_part(self, run, stderr):
        self.assert_one_warning(stderr, "keeps only its newest part")
        self.assert_holds_returned(run, newest_only=True)
        result = run.stats()
        self.assertIn("an older part was dropped to leave room on the disk", result.stderr)
        self.assertNotRegex(result.stdout + result.stderr, r"\(unknown\)|damaged|cut short|lost")
        self.assertEqual({item["bytes"] for item in harness.dump(run.trace)
                          if item["type"] == "alloc"}, {1111})

    def test_a_disk_with_no_room_for_a_useful_part(self):
        run, stderr = self.run_on_small_disk("32k", f"launch={MANY}")
        self.assert_one_warning(stderr, "No space left on device")
        self.assert_loss_is_exact(run, f"launch={MANY}")

    def test_a_quarter_of_a_small_disk_stays_free(self):
        self.check_newest_part(*self.run_on_small_disk(
            "400k", "alloc=1111 launch=90000", "head -c 96k /dev/zero > disk/checkpoint"))

    @harness.not_under("asan", "tsan", because="it takes too long there")
    def test_room_is_given_back_when_a_quota_is_reached(self):
        run = self.new_run({"GTSIM_KERNEL_NS": 1})
        run.spoil_disk("quota")
        self.check_newest_part(run, run.complete("alloc=1111 launch=800000").stderr)
        self.assertLess(run.trace.stat().st_blocks * 512, 2 << 20)

    def test_recording_resumes_when_there_is_room_again(self):
        run = self.new_run()
        run.spoil_disk()
        run.start(f"launch=1 say=ready wait launch={MANY} say=full wait kernel=after launch=9")
        frames = self.fill_disk_for_a_while(run)
        harness.wait_until(lambda: run.state()["frames"] > frames, "a frame")
        run.proceed()
        self.assertEqual(run.end(), 0)
        self.assert_one_warning(run.stderr(), "No space left on device")
        self.assertEqual(harness.kernel_counts(run.trace)["after"], 9)
        self.assert_loss_is_exact(run, f"launch=1 launch={MANY} kernel=after launch=9")

    def test_names_given_while_the_disk_is_full_are_kept(self):
        run = self.new_run()
        run.spoil_disk()
        run.start("launch=1 say=ready wait names=3000 say=full wait launch=9")
        frames = self.fill_disk_for_a_while(run)
        harness.wait_until(lambda: run.state()["frames"] > frames + 1 or not run.state()["running"]
                           or len(harness.kernel_counts(run.trace)) > 2900,
                           "the writer to catch up")
        run.proceed()
        self.assertEqual(run.end(), 0)
        self.assertNotIn("(unknown)", harness.kernel_counts(run.trace))

    def test_a_file_size_limit(self):
        # The first limit has room for none of the three buffers, and the second for one.
        for limit in (20_000, 300_000):
            with self.subTest(limit):
                run = self.new_run()
                result = run.complete(f"launch={2 * MANY} say=done",
                                      within=["prlimit", f"--fsize={limit}"])
                self.assertEqual(result.stdout, "done\n")
                self.assertRegex(result.stderr, r"\Agtrace: cannot keep buffers.*ulimit -f.*\n"
                                                r"gtrace: cannot write.*ulimit -f.*\n\Z")
                self.assert_loss_is_exact(run, f"launch={2 * MANY}")

    @harness.not_under("tsan", because="it writes a file of its own as it starts")
    def test_a_limit_of_nothing_leaves_no_file_and_raises_no_signal(self):
        run = self.new_run()
        run.complete("launch=10", within=["prlimit", "--fsize=0"])
        self.assertEqual(run.returned()[0], 10)
        self.assertEqual(list(run.disk.iterdir()), [])

    def test_an_unwritable_directory(self):
        # In a user namespace with no mapping, root is bound by permissions like anyone else.
        within = ["unshare", "-U"] if os.geteuid() == 0 else []
        self.need([*within, "true"], "a user namespace is not permitted here")
        for name in ("a", "missing/a"):
            run = self.new_run()
            run.variables["GTRACE_OUTPUT"] = run.disk / name
            run.disk.chmod(0o555)
            result = run.complete("launch=10 sync say=done", within=within)
            self.assertEqual(result.stdout, "done\n")
            self.assert_one_warning(result.stderr, "Permission denied")


class Mappings(ResourceCase):
    def test_a_kill_after_a_failed_exec_loses_nothing(self):
        for name in ("missing", "text"):
            run = self.new_run()
            (run.directory / "text").write_text("no program")
            (run.directory / "text").chmod(0o755)
            run.complete(f"launch=1 exec={name} launch=100 kill", status=-signal.SIGKILL)
            self.assert_holds_returned(run)
            self.assertEqual(run.state()["buffers_missing"], 0)

    @harness.not_under("asan", "tsan", because="closing another thread's descriptor is a race")
    def test_threads_get_buffers_after_the_program_closed_its_descriptors(self):
        # In a user namespace with no mapping, root is bound by permissions like anyone else.
        within = ["unshare", "-U"] if os.geteuid() == 0 else []
        self.need([*within, "true"], "a user namespace is not permitted here")
        run = self.new_run()
        result = run.complete("launch=1 close lanes=3 launch=100 kill", within=within,
                              status=-signal.SIGKILL)
        self.assertEqual(result.stderr, "")
        self.assert_holds_returned(run)

    @harness.not_under("asan", "tsan", because="closing another thread's descriptor is a race")
    def test_a_process_that_closed_its_descriptors_still_shows_as_running(self):
        run = self.new_run()
        run.spoil_disk("network")
        run.start("launch=1 close say=closed wait")
        run.hear("closed")
        self.assertIn("is still running", run.stats().stderr)

    def test_buffers_go_to_local_storage(self):
        for condition in ("network", "unmappable"):
            with self.subTest(condition):
                run = self.new_run()
                run.spoil_disk(condition)
                run.start("lanes=2 launch=5000 say=ready wait")
                run.hear("ready")
                with open(f"/proc/{run.process.pid}/maps") as maps:
                    access = {line.split()[1] for line in maps if str(run.disk) in line}
                self.assertEqual(access, {"---p"})
                self.assert_holds_returned(run)
                run.proceed()
                self.assertEqual(run.end(), 0)
                self.assertEqual(run.stderr(), "")
                self.assertEqual(list(run.local.iterdir()), [])
                self.assert_holds_returned(run)
                self.assertNotRegex(run.stats().stderr, "cut short|damaged|lost|missing:")

    def test_with_no_shared_mapping_anywhere(self):
        run = self.new_run({"BAD_DISK_ALL_NETWORK": 1})
        run.spoil_disk()
        self.assert_one_warning(run.complete("lanes=2 launch=5000").stderr, "shared mappings")
        self.assert_holds_returned(run)


class StalledWriter(ResourceCase):
    def stall(self, script, *conditions):
        run = self.new_run()
        run.spoil_disk(*conditions)
        run.start(f"launch=1 say=ready wait {script}")
        run.hear("ready")
        run.spoil_disk("stalled")
        harness.wait_until((run.disk / "waiting").exists, "the writer to stall")
        run.proceed()
        return run

    def test_the_program_runs_on_and_a_kill_keeps_the_count(self):
        run = self.stall(f"launch={MANY} kill")
        self.assertEqual(run.end(), -signal.SIGKILL)
        self.assert_loss_is_exact(run, f"launch=1 launch={MANY}")

    def test_new_threads_do_not_wait_for_the_disk(self):
        run = self.stall("lanes=4 launch=100 say=done")
        run.hear("done")
        (run.disk / "stalled").unlink()
        self.assertEqual(run.end(), 0)
        self.assertEqual(run.stderr(), "")
        self.assert_holds_returned(run)

    def test_new_threads_keep_their_calls_when_a_network_disk_hangs(self):
        run = self.stall("lanes=4 launch=100 kill", "network")
        self.assertEqual(run.end(), -signal.SIGKILL)
        self.assert_holds_returned(run)

    def test_exit_gives_up_on_the_writer(self):
        run = self.stall("launch=100")
        self.assertEqual(run.end(), 0)
        self.assert_holds_returned(run)


@harness.not_under("asan", "tsan", because="their own memory hides the library's")
class MemoryCase(steps.TestCase):
    def peaks_kib(self, script, env):
        run = self.new_run({"GTSIM_KERNEL_NS": 1, **env})
        return run, [int(line) for line in run.complete(f"lanes=4 {script}").stdout.split()]

    def check_small_and_steady(self, launches):
        """Compares the peak memory after a tenth of the launches with that after all of them."""
        first, rest = launches // 40, launches * 9 // 40  # launches for each of the four threads
        _, (untraced,) = self.peaks_kib(f"launch={first} memory", {"LD_PRELOAD": ""})
        run, (early, late) = self.peaks_kib(f"launch={first} memory launch={rest} memory", {})
        self.assertEqual(harness.api_counts(run.trace)["cuLaunchKernel"], launches)
        self.assertLess(late - untraced, 32 << 10)
        # The library's pools and the simulator's queues are bounded, but they may first fill late
        # in the run, whenever the host delays the thread that empties them. That takes over 8 MiB.
        # A leak of the smallest block for each of a million launches would take 27 MiB.
        self.assertLess(late - early, 16 << 10)


class Memory(MemoryCase):
    def test_it_is_small_and_steady_over_a_million_launches(self):
        self.check_small_and_steady(1_000_000)


class Leaving(steps.TestCase):
    @harness.not_under("asan", "tsan", because="instrumented code needs a larger signal stack")
    def test_a_handler_on_a_small_stack_ends_a_hang(self):
        run = self.new_run({"GTRACE_QUIET": 0})
        run.start("launch=1 hang wait leave=7")
        harness.wait_until(run.trace.exists, "the trace")
        harness.wait_until(lambda: "in cuStreamSynchronize" in harness.run(
            [harness.GTRACE, "stats", run.trace], status=None).stdout, "the hang")
        run.proceed()
        self.assertEqual(run.end(), 7)
        self.assertIn("next: gtrace stats", run.stderr())
        self.assertRegex(run.stats().stdout, r"(?s)exited with status 7.*in cuStreamSynchronize")


class SmallStack(tracing.TracedCase):
    @harness.not_under("asan", "tsan", because="instrumented code needs a larger stack")
    def test_a_thread_with_a_small_stack_begins_a_trace_and_replaces_one(self):
        for _ in range(2):
            self.run_traced(tracing.PROGRAMS / "small_stack",
                            env={"GTRACE_OUTPUT": "a", "GTRACE_FORCE_OVERWRITE": 1})
            self.assertEqual([trace.kernels() for trace in self.traces()], [{"kernel": 3}])
