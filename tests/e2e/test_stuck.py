"""A running program gets a post-mortem only if it is stuck."""

import signal

import harness
import steps

# A limit that a hang passes at once, and that nothing which has finished can reach.
AT_ONCE = ("--stuck-after", "1ms")


class Running(steps.TestCase):
    def start(self, program, timing="events"):
        run = self.new_run({"GTRACE_TIMING": timing})
        run.start(f"{program} say=ready wait")
        run.hear("ready")
        return run

    def test_an_idle_program_is_healthy_under_any_timing(self):
        for timing in "events", "sampled", "off":
            with self.subTest(timing):
                run = self.start("launch=100", timing)
                harness.wait_until(lambda: "unfinished" not in run.stats().stderr, "the last mark")
                result = run.stats(*AT_ONCE)
                self.assertNotIn("Post-mortem", result.stdout + result.stderr)
                self.assertEqual((result.stdout + result.stderr).count("still running"), 1)

    def test_a_hang_is_stuck_once_it_has_lasted(self):
        for timing, reason in (("events", r"nothing was seen to finish on stream \d+"),
                               ("sampled", r"nothing was seen to finish on stream \d+"),
                               ("off", "nothing that cuStreamSynchronize may be waiting for")):
            with self.subTest(timing):
                run = self.start("hang", timing)
                run.await_stats(f"It seems stuck: {reason}(?s:.*) has been in cuStreamSynchronize")
                self.assertNotIn("Post-mortem", run.stats("--stuck-after", "1h").stdout)

    def test_a_stopped_program_is_told(self):
        run = self.start("launch=1")
        run.process.send_signal(signal.SIGSTOP)
        harness.wait_until(lambda: "It has been stopped for" in run.stats().stdout, "the stop")
        run.process.send_signal(signal.SIGCONT)
        harness.wait_until(lambda: "Post-mortem" not in run.stats().stdout, "it to go on")
