"""Checks that tracing does not change what a program sees of errno, descriptors, signals or
errors."""

import harness
import tracing

HABITS = tracing.PROGRAMS / "habits"


class Habits(tracing.TracedCase):
    def test_errno_and_a_pending_dlerror_survive_calls(self):
        self.assert_whole(self.trace_unnoticed(HABITS, "error_state"), {"kernel": 2})

    @harness.not_under("tsan", because="the program closes descriptors that gtrace is using")
    def test_closing_and_reusing_every_descriptor(self):
        # The simulator's log is turned off, because it would open a descriptor now and then.
        trace = self.trace_unnoticed(HABITS, "descriptors", env={"GTSIM_LOG": ""})
        self.assertEqual((self.directory / "own").read_bytes(), b"")
        self.assertEqual((trace.kernels(), trace.state["ending"]),
                         ({"kernel": 1001}, tracing.ENDED_BY_EXIT))

    def test_a_file_that_took_stderrs_place_is_left_alone(self):
        self.trace(HABITS, "reused_stderr", env={"GTSIM_LOG": ""})
        self.assertEqual((self.directory / "own").read_bytes(), b"")

    def test_chdir_and_clearenv_do_not_move_the_trace(self):
        trace = self.trace(HABITS, "wander", env={"GTRACE_OUTPUT": "name"})
        self.assertEqual((trace.path, trace.kernels()),
                         (self.directory / "name.gtrace", {"kernel": 2}))

    def test_signals_are_the_programs_own(self):
        self.assert_whole(self.trace_unnoticed(HABITS, "signals"), {"kernel": 1})

    def test_bad_arguments_reach_the_driver(self):
        trace = self.trace_unnoticed(HABITS, "bad_arguments")
        self.assertEqual([call["code"] for call in trace.calls.values() if call["code"]],
                         [int(code) for code in self.result.stdout.split()])
        self.assertEqual(len(trace.rows), 1)
        self.assert_whole(trace, {"kernel": 1})
        self.assert_all_timed(trace)

    def test_a_sticky_error_stays_until_a_reset(self):
        trace = self.trace_unnoticed(HABITS, "sticky_error")
        self.assertEqual(self.result.stdout.split(), ["700", "700", "0"])
        self.assertEqual([span.name for span in trace.spans()][-2:], ["recovered"] * 2)

    def test_calls_from_exit_handlers(self):
        trace = self.trace_unnoticed(HABITS, "calls_at_exit")
        self.assertEqual([call["code"] for call in trace.calls.values()
                          if call["name"] == "cuMemFree"], [0, 4])
        self.assert_all_timed(trace)
