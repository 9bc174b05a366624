"""A running program gets a post-mortem only if it is stuck."""

import fcntl
import signal

import harness
import steps
from crafting import ORIGIN_NS, SYNC, Craft
from harness import GTRACE

# A limit that a hang passes at once, and that nothing which has finished can reach.
AT_ONCE = ("--stuck-after", "1ms")
MS, SECOND = 10**6, 10**9
SAMPLED_MODE, UNSAMPLED, QUERY, ANSWER = 4, 5, 9, 1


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


class UntimedWork(harness.TestCase):
    """A kernel takes 100 ms. At 1 s, the program queues 20 s of it, of which none is timed."""

    def queue(self):
        craft = Craft(mode=SAMPLED_MODE, host="elsewhere")
        kernel = craft.define("kernel", name="long")
        for index in range(8):
            craft.launch(index * 110 * MS, kernel, (index * 110 + 100) * MS)
        craft.anchor(900 * MS)
        for index in range(200):
            craft.launch(SECOND + index * 10_000, kernel, None, timing=UNSAMPLED)
        return craft

    def poll(self, craft, until_s):
        not_ready = craft.define("result", code=600, meaning=ANSWER, name="cudaErrorNotReady")
        for at_ns in range(1100 * MS, until_s * SECOND, 100 * MS):
            craft.call(at_ns, "cudaEventQuery", QUERY, result=not_ready)

    def verdicts(self, craft, now_s):
        """Returns whether `stats` and `top` take the program for stuck, and their text."""
        path = craft.write(self.directory / "a.gtrace", now_s * SECOND, exits=False)
        with open(path) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            text = harness.run([GTRACE, "stats", path]).stdout
            top = harness.run([GTRACE, "top", "--once", path.name], cwd=self.directory).stdout
        return ("It seems stuck" in text, "stuck" in top.lower()), text + top

    def test_a_wait_is_stuck_only_once_the_queue_is_overdue(self):
        for now_s, is_stuck in (20, False), (37, True):
            craft = self.queue()
            craft.add("open_call", id=next(craft.call_ids), thread=craft.main,
                      function=craft.function("cudaDeviceSynchronize", SYNC),
                      start_ns=ORIGIN_NS + 1100 * MS)
            verdicts, text = self.verdicts(craft, now_s)
            self.assertEqual(verdicts, (is_stuck, is_stuck), text)

    def test_so_is_a_loop_that_polls(self):
        for until_s, now_s, is_stuck in (20, 20, False), (37, 37, True), (37, 40, False):
            craft = self.queue()
            self.poll(craft, until_s)
            verdicts, text = self.verdicts(craft, now_s)
            self.assertEqual(verdicts, (is_stuck, is_stuck))
            self.assertEqual("has been polling with cudaEventQuery for 35.8" in text, is_stuck)
