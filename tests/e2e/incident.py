"""A server that is left on has a two-second incident. The same checks run on the simulator
(test_incident.py) and on a real GPU (gpu/test_server.py)."""

import json
import math
import time
from typing import Sequence

import harness
import prometheus
from harness import GTRACE, Variables, Word
from prometheus import Metrics

HEALTHY_STEPS = 200
SCRAPE_MS = 1000


class TestCase(prometheus.TestCase):
    def gtrace(self, *words: Word) -> str:
        return harness.run([GTRACE, *words, self.traces]).stdout

    def assert_alerts(self, files: Sequence[Metrics], *alerts: str) -> None:
        """Gives the files to the shipped rules, as if each were one scrape."""
        with self.subTest("the alerts"):
            prometheus.check_alerts(self.program("promtool"), self.directory,
                                    prometheus.as_scraped(files), SCRAPE_MS,
                                    SCRAPE_MS * (len(files) - 1), [(name, "") for name in alerts])

    def check_incident(self, program: Sequence[Word], line: str, env: Variables = None) -> str:
        """`program` obeys the same input as service.c, and `line` is the file and line of its
        incident. Returns what `top` and `analyze` showed."""
        follower = self.follow("--interval=0.5", self.traces)
        server = prometheus.Service([GTRACE, "record", "-q", "--timing=sampled", "--max-size=1M",
                                     "-o", self.traces / "server", *program], self.cleanups, env)
        server.tell("pause 2", "work 8")
        follower.wait_for(
            lambda metrics: metrics.total("step_duration_seconds_count") >= HEALTHY_STEPS, "steps")
        healthy = list(follower.seen)
        self.assertNotIn(line, self.gtrace("top", "--once", "--table=lines", "--last=1s"))

        began = time.monotonic()
        steps = server.tell("incident 2000")
        after = follower.wait_for(
            lambda metrics: metrics.total("step_duration_seconds_count") > steps + 20, "recovery")

        def last() -> str:
            """A period that holds the incident and the steps around it, however slow this is."""
            return f"--last={math.ceil(time.monotonic() - began) + 2}s"
        top = self.gtrace("top", "--once", "--table=lines", last())
        self.assertIn(line, top)
        analysis = self.gtrace("analyze", last())
        self.assertNotIn("Post-mortem", analysis)
        self.assertIn(line, analysis)
        process, = json.loads(self.gtrace("analyze", "-f", "json", last()))["processes"]
        slowest = process["steps"]["slowest"]
        self.assertTrue(any(line in (step["difference"] or "") and step["time_ns"] > 100e6
                            for step in slowest), slowest)
        server.end()

        self.assertGreater(after.total("step_excess_seconds_total"), 1)
        self.assertTrue(any(line in name for name in after.by("line", "line_seconds_total")))
        prometheus.assert_never_back(follower.seen)
        self.assert_alerts(healthy)
        self.assert_alerts(follower.seen, "GtraceStepSpike")
        return top + analysis
