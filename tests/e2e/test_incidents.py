"""`analyze` and `diff` explain what went wrong in a period of a server that is left on."""

import json
import re
import signal

import harness
import tracing
from harness import GTRACE

SERVER = tracing.PROGRAMS / "incidents"
SOURCE = (harness.ROOT / "tests/e2e/programs/incidents.c").read_text().splitlines()
MS = 10**6


def line(marker):
    number, = [index + 1 for index, text in enumerate(SOURCE) if f"/* {marker} */" in text]
    return f"incidents.c:{number} "


class ServerCase(tracing.TracedCase):
    def serve(self, incident, requests=(200, 40, 20), timing="sampled", status=0, **env):
        self.served = self.trace(SERVER, incident, *requests, status=status,
                                 env={"GTRACE_TIMING": timing, **env})

    def gtrace(self, *words, status=0):
        return harness.run([GTRACE, *words, self.served.path], status=status)

    def analyze(self, *words):
        return json.loads(self.gtrace("analyze", "-f", "json", *words).stdout)

    def changes(self, *words):
        return self.analyze(*words)["period"]["changes"]

    def findings(self, *words):
        return {finding["id"] for finding in self.analyze(*words)["findings"]}


class Incidents(ServerCase):
    virtual_time = True

    def test_a_healthy_period_has_no_changes_and_no_start_up(self):
        self.serve("none")
        result = self.analyze("--last", "300ms")
        steps = result["processes"][0]["steps"]
        self.assertEqual(result["period"]["changes"], [])
        self.assertEqual((steps["warm_up"], result["gpus"][0]["idle"]["startup_ns"]), (0, 0))
        self.assertAlmostEqual(steps["steady"] * steps["mean_ns"], 300 * MS, delta=10 * MS)
        self.assertAlmostEqual(result["gpus"][0]["wall_ns"], 300 * MS, delta=10 * MS)
        self.assertNotIn("leak", {finding["id"] for finding in result["findings"]})
        self.assertEqual(result["not_judged"], [])
        self.assertRegex(self.gtrace("analyze", "--last", "50ms", "--until", "100ms ago").stdout,
                         r"steady steps take \S+, and cover the whole period\.")

    def test_a_period_that_covers_the_run_gives_the_same_analysis(self):
        self.serve("stall")
        whole = self.analyze("--last", "1h")
        self.assertEqual([change["kind"] for change in whole.pop("period")["changes"]], ["host"])
        self.assertEqual(whole, self.analyze())

    def test_a_stall_on_the_host_is_named_under_any_timing(self):
        for timing in "sampled", "events", "off":
            with self.subTest(timing):
                self.serve("stall", timing=timing)
                change, = self.changes("--last", "2.4s")
                self.assertEqual((change["kind"], change["count"]), ("host", 40))
                self.assertIn(line("upload"), change["after"])
                self.assertAlmostEqual(change["extra_ns"], 2000 * MS, delta=MS)
        text = self.gtrace("analyze", "--last", "2.4s").stdout
        self.assertRegex(text, r"^Period: .*\n\n=+ What changed.*\n\n1. 2.00\d+s more on the host")
        when = re.search(r"When: +(\S+ \S+) to (\S+)", text)
        self.assertEqual(self.changes("--until", when[1], "--last", "200ms"), [])
        self.assertEqual(self.changes("--since", when[1], "--until", when[2])[0]["count"], 40)

    def test_one_long_pause_is_named_even_by_a_period_within_it(self):
        self.serve("freeze")
        for words in ["--last", "2.4s"], ["--last", "500ms", "--until", "1s ago"]:
            change, = self.changes(*words)
            self.assertEqual((change["kind"], change["count"]), ("host", 1))
            self.assertIn(line("wait"), change["after"])
            self.assertAlmostEqual(change["end_ns"] - change["start_ns"], 2000 * MS, delta=3 * MS)

    def test_a_pause_that_never_ended_is_named(self):
        self.serve("crash", status=-signal.SIGKILL)
        change, = self.changes("--last", "2.2s")
        self.assertEqual(change["kind"], "silence")
        self.assertAlmostEqual(change["extra_ns"], 2000 * MS, delta=50 * MS)

    def test_a_slow_kernel_is_named_if_it_was_timed_and_its_wait_always(self):
        for timing, names in (("events", {"attend_spin", "cuStreamSynchronize"}),
                              ("off", {"cuStreamSynchronize"})):
            with self.subTest(timing):
                self.serve("kernel", timing=timing)
                changes = {change["name"]: change for change in self.changes("--last", "2.3s")}
                self.assertEqual(set(changes), names)
                self.assertIn(line("wait"), changes["cuStreamSynchronize"]["site"])
                for change in changes.values():
                    self.assertAlmostEqual(change["extra_ns"], 40 * 4 * 12.1 * MS, delta=5 * MS)
                text = self.gtrace("analyze", "--last", "2.3s").stdout
                self.assertEqual("--timing events" in text, timing == "off")

    def kernels(self, *words):
        result = self.gtrace("stats", "-r", "cuda_gpu_kern_sum", "-f", "csv", *words)
        return {row["Name"]: row for row in harness.parse_csv(result.stdout)}, result.stderr

    def test_sampling_catches_a_kernel_that_is_slow_after_a_long_time(self):
        self.serve("kernel", (2000, 40, 600))
        changes = {change["name"]: change for change in self.changes("--last", "5s")}
        self.assertEqual(set(changes), {"attend_spin", "cuStreamSynchronize"})
        # The first slow request is the one that shows the incident, so it is not timed.
        self.assertAlmostEqual(changes["attend_spin"]["count"], 39 * 4, delta=1)
        for words in ["--last", "5s"], []:
            rows, notes = self.kernels(*words)
            attend = rows["attend_spin"]
            self.assertAlmostEqual(int(attend["Total Time (ns)"]) / MS,
                                   int(attend["Instances"]) * 0.4 + 40 * 4 * 12.1, delta=60)
            self.assertAlmostEqual(float(attend["Med (ns)"]) / MS, 0.4, delta=0.01)
            self.assertNotIn("the waits show", notes)

    def test_time_that_only_a_wait_shows_is_noted(self):
        self.serve("spike", (2000, 1, 10))
        self.assertRegex(self.kernels("--last", "2.2s")[1],
                         r"the waits show that work which was not timed took about (1.99|2.00)\d*s")

    def test_a_saved_part_shows_its_incident(self):
        part = self.directory / "part.gtrace"
        for incident, kinds in ("stall", ["host"]), ("none", []):
            with self.subTest(incident):
                self.serve(incident, (400, 40, 200))
                self.gtrace("save", "-fo", part, "--filter-time", "500ms/3.8s")
                result = json.loads(harness.run([GTRACE, "analyze", "-f", "json", part]).stdout)
                self.assertEqual([each["kind"] for each in result["period"]["changes"]], kinds)
                self.assertAlmostEqual(result["period"]["start_ns"], 500 * MS, delta=1)

    def test_a_saved_part_names_the_timed_work_that_its_long_waits_were_for(self):
        part = self.directory / "part.gtrace"
        for incident, during, timing, name, count, extra_ms in (
                ("new", 10, "sampled", "rerank_spin", 10, 2000),
                ("new", 10, "events", "rerank_spin", 10, 2000),
                ("once", 1, "sampled", "rerank_spin", 1, 2000),
                # The first slow request is not timed, and nearly all other samples are slow.
                ("kernel", 40, "sampled", "attend_spin", 39 * 4, 39 * 4 * 12.1)):
            with self.subTest(incident=incident, timing=timing):
                self.serve(incident, (1000, during, 200), timing=timing)
                self.gtrace("save", "-fo", part, "--last", "3.5s")
                result = json.loads(harness.run([GTRACE, "analyze", "-f", "json", part]).stdout)
                work, wait = sorted(result["period"]["changes"], key=lambda each: each["kind"])
                self.assertEqual((work["kind"], work["name"], wait["kind"]),
                                 ("kernel", name, "wait"))
                self.assertAlmostEqual(work["count"], count, delta=count // 100)
                self.assertAlmostEqual(work["extra_ns"] / MS, extra_ms, delta=30)
                self.assertNotIn("which kernel was slow",
                                 harness.run([GTRACE, "analyze", part]).stdout)

    def test_a_new_copy_or_wait_is_named_and_is_a_finding_only_of_its_period(self):
        for incident, kind in ("pageable", "call"), ("sync", "wait"):
            with self.subTest(incident):
                self.serve(incident)
                self.assertTrue([change for change in self.changes("--last", "330ms")
                                 if change["kind"] == kind and line(incident) in change["site"]])
                for words, count in ((["--last", "330ms"], 1), (["--last", "50ms"], 0),
                                     (["--filter-time", "100ms/400ms"], 0)):
                    text = json.dumps(self.analyze(*words)["findings"])
                    self.assertEqual(min(text.count(line(incident)), 1), count, words)

    def test_memory_that_keeps_growing_leaks(self):
        self.serve("leak")
        self.assertIn("leak", self.findings("--last", "300ms"))

    def test_diff_compares_the_incident_with_the_time_before(self):
        for incident, slower in (("stall", {"step time", "idle time"}),
                                 ("freeze", {"step time", "idle time"}),
                                 ("kernel", {"step time", "attend_spin", "all kernels"})):
            with self.subTest(incident):
                self.serve(incident, timing="events")
                rows = harness.parse_csv(self.gtrace("diff", "-f", "csv", "--last", "2.4s").stdout)
                self.assertEqual({row["Name"] for row in rows if row["Verdict"]}
                                 - {"cuStreamSynchronize", "cuMemFree"}, slower)
                self.gtrace("diff", "--last", "2.4s", "--fail-step-above", "50%", status=3)
                self.gtrace("diff", "--filter-time", "300ms/600ms", "--fail-step-above", "50%")

    def test_the_wall_clock_is_read_again_as_it_drifts(self):
        self.serve("stall", VIRTUAL_CLOCK_WALL_PPM=10_000)
        process = self.served.process
        change, = self.changes("--last", "2.4s")
        true_ns = process["origin_unix_ns"] + change["end_ns"] * 1.01
        period = self.analyze("--since", f"@{true_ns / 1e9:.6f}")["period"]
        # The wall clock has gained 28 ms by then, and gains 3 ms between two passes of the writer.
        self.assertAlmostEqual(period["start_ns"], change["end_ns"], delta=4 * MS)
        self.serve("stall")
        self.assertEqual(self.served.of_type("wall_clock"), [])


class RealJobs(harness.TestCase):
    def test_neither_start_up_before_a_period_nor_the_exit_in_it_is_a_change(self):
        for name in "decoding-fixed", "images-fixed", "jax_waits-fixed", "straggler-fixed":
            with self.subTest(name):
                trace = harness.ROOT / "tests/traces/corpus" / name
                rows = harness.report(trace, "steps")
                period = f"{rows[-len(rows) // 3]['Start (ns)']}/"
                result = harness.run([GTRACE, "analyze", "-f", "json", "--filter-time", period,
                                      trace])
                self.assertEqual(json.loads(result.stdout)["period"]["changes"], [])


class DroppedStart(ServerCase):
    def test_what_is_left_has_no_start_up_and_says_what_it_covers(self):
        self.serve("rush", (9000, 0, 0), timing="events", GTRACE_MAX_SIZE="256K")
        self.assertIn("an older part was dropped", self.served.notes())
        result = self.analyze()
        self.assertEqual(result["processes"][0]["steps"]["warm_up"], 0)
        self.assertEqual(result["gpus"][0]["idle"]["startup_ns"], 0)
        self.assertNotRegex(json.dumps(result), "grows|new kernel")
        self.assertIn("the period's start was dropped", self.gtrace("stats", "--last", "1h").stderr)
        result = self.gtrace("stats", "--filter-time", "/1ms", "--last", "1s", status=1)
        self.assertRegex(result.stderr,
                         "nothing from before .* covers .*; what came earlier was dropped")
