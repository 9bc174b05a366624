"""Checks that the trace of a killed, crashed or still running program can be read, and shows what
the program was doing."""

import os
import signal

import harness
import steps

HANGING = r"\(hanger\) has been in cuStreamSynchronize"
WAYS = (("LD_PRELOAD", None), ("record", ()))


class Endings(steps.TestCase):
    def check_ending(self, number, end, last_step="wait"):
        for way, record in WAYS:
            with self.subTest(way):
                run = self.new_run()
                run.start(f"lanes=3 launch=3000 sync fail hang say=ready wait {last_step}",
                          record=record)
                run.hear("ready")
                run.await_stats(HANGING)
                end(run)
                self.assertEqual(run.end(), -number)
                harness.wait_until(lambda: not run.state()["running"], "the program to die")
                self.assertEqual(sum(run.returned()), 9000)
                self.assert_holds_returned(run)
                result = run.stats()
                self.assertNotRegex(result.stderr, "cut short|damaged|lost|missing:")
                told = record is not None and number != signal.SIGKILL
                self.assertIn(f"killed by signal {number}" if told else "killed", result.stdout)
                self.assertRegex(result.stdout, r"Thread \d+ \(hanger\) was in cuStreamSynchronize "
                                                r"for [\d.]+\w?s\n")
                self.assertIn("First error: cuMemAlloc returned CUDA_ERROR_OUT_OF_MEMORY",
                              result.stdout)
                self.assertEqual(result.stdout.count("last finished: step,"), 3)
                self.assertEqual(result.stdout.count("first not finished: forever,"), 1)

    def test_sigkill_of_the_program(self):
        self.check_ending(signal.SIGKILL, steps.Run.proceed, "kill")

    def test_sigkill_of_the_group(self):
        self.check_ending(signal.SIGKILL, lambda run: os.killpg(run.process.pid, signal.SIGKILL))

    def test_sigterm(self):
        self.check_ending(signal.SIGTERM, lambda run: run.process.terminate())

    def test_sigint_of_the_group(self):
        self.check_ending(signal.SIGINT, lambda run: os.killpg(run.process.pid, signal.SIGINT))

    def test_segfault(self):
        self.check_ending(signal.SIGSEGV, steps.Run.proceed, "segfault")

    def test_abort(self):
        self.check_ending(signal.SIGABRT, steps.Run.proceed, "abort")

    def test_a_kill_before_the_first_frame(self):
        run = self.new_run()
        run.complete("launch=1 kill", status=-signal.SIGKILL)
        self.assertEqual(harness.kernel_counts(run.trace), {"step": 1})
        self.assertIn("counts launch=1 kill", run.stats().stdout)

    def timed_before_a_kill(self, elsewhere):
        run = self.new_run()
        if elsewhere:
            run.spoil_disk("network")
        run.use_virtual_clock()
        run.complete("launch=50 sync sleep=100 kill", status=-signal.SIGKILL)
        for buffers in run.local.iterdir():
            buffers.unlink()
        rows = harness.report(run.trace, "cuda_gpu_trace")
        return sum(int(row["Duration (ns)"] or 0) > 0 for row in rows)

    def test_work_that_ended_100_ms_before_a_kill_has_its_time(self):
        self.assertEqual(self.timed_before_a_kill(elsewhere=False), 50)

    def test_so_it_has_on_another_machine_which_cannot_see_the_buffers(self):
        self.assertEqual(self.timed_before_a_kill(elsewhere=True), 50)

    def test_exit_gives_up_on_an_endless_kernel(self):
        run = self.new_run()
        run.use_virtual_clock()
        run.complete("launch=2 sync kernel=forever launch=1")
        records = harness.dump(run.trace)
        last_call_ns = max(item["start_ns"] for item in records if item["type"] == "call")
        self.assertGreaterEqual(records[-1]["alive_ns"] - last_call_ns, 10**9)
        self.assertEqual(harness.kernel_counts(run.trace), {"step": 2, "forever": 1})
        self.assert_every_report_notes(run, "1 unfinished operation")

    def test_exit_waits_for_a_kernel_that_ends_within_the_deadline(self):
        run = self.new_run({"GTSIM_KERNEL_NS": 20_000_000})
        run.use_virtual_clock()
        run.complete("launch=2")
        self.assertNotRegex(run.stats().stderr, "unfinished|untimed")
        self.assertEqual(harness.kernel_counts(run.trace), {"step": 2})


class Postmortems(steps.TestCase):
    def test_a_fault_is_found_even_if_no_call_returned_it(self):
        run = self.new_run()
        run.start("launch=1 sync kernel=fault launch=1 say=ready wait")
        run.hear("ready")
        run.await_stats("GPU fault")
        run.kill()
        self.assertRegex(run.stats().stdout,
                         r"(?s)GPU fault: CUDA_ERROR_ILLEGAL_ADDRESS.*No call returned an error.*"
                         # A kernel that faults before its event is recorded is left untimed.
                         r"last finished: step,.*(first not|unknown whether) finished.*: fault,")

    def test_untimed_work_is_unknown_and_not_called_unfinished(self):
        run = self.new_run({"GTRACE_TIMING": "off"})
        run.complete("launch=1 sync kernel=later launch=3 abort", status=-signal.SIGABRT)
        text = run.stats().stdout
        self.assertRegex(text, r"last finished: step,.*\n  unknown whether finished \(not timed\): "
                               r"later,.*\n  2 more queued")
        self.assertNotIn("first not finished", text)
        self.assert_every_report_notes(run, "4 untimed operations: timing was off")

    def test_the_time_in_a_hung_call_grows(self):
        run = self.new_run()
        run.start("hang say=ready wait")
        run.hear("ready")
        run.await_stats(HANGING + r" for [\d.]+s\n")
        self.assertEqual(run.state()["running"], 1)

    def test_another_machine_sees_the_hung_call(self):
        run = self.new_run()
        run.spoil_disk("network")
        run.start("hang say=ready wait")
        run.hear("ready")
        for buffers in run.local.iterdir():
            buffers.unlink()
        run.await_stats(HANGING)
        self.assertIn("buffers lay in another file", run.stats().stderr)

    def test_a_busy_program_can_be_read_and_runs_on(self):
        run = self.new_run({"GTSIM_KERNEL_NS": 100_000})
        run.start("lanes=3 launch=1 say=ready launch=15000 wait")
        run.hear("ready")
        finished = False
        while not finished:
            before = run.returned()
            self.assert_lanes(steps.launches(run.trace), before, run.returned())
            self.assertNotRegex(run.stats().stderr, "cut short|damaged|lost|missing:")
            finished = sum(before) == 3 * 15001 or run.process.poll() is not None
        run.proceed()
        self.assertEqual(run.end(), 0)
        self.assert_holds_returned(run)
