"""`gtrace export`: its files, and what sqlite3, json and Perfetto's own engine read from them."""

import contextlib
import json
import os
import sqlite3

import crafting
import harness
import perfetto
import terminal
import tracing
from crafting import Craft, us
from harness import GTRACE

TYPES = {"sqlite": ".sqlite", "perfetto": ".pftrace", "json": ".json", "html": ".html"}
TRAIN = harness.ROOT / "examples/train.gtrace"
WORK = ("kernel", "gpu_memcpy", "gpu_memset")


def spans_of(trace):
    return sorted((int(row["Start (ns)"]), int(row["Duration (ns)"]), int(row["CorrId"]))
                  for row in harness.report(trace, "cuda_gpu_trace") if row["Start (ns)"])


class ExportCase(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.trace = crafting.hung(self.directory / "a.gtrace")

    def gtrace(self, *words, **options):
        return harness.run([GTRACE, *words], cwd=self.directory, **options)

    def export(self, kind, *traces):
        self.gtrace("export", "-f", "-t", kind, "-o", "out", *traces)
        return self.directory / "out"

    def files(self):
        return sorted(os.listdir(self.directory))

    def long_trace(self, launches):
        harness.run([harness.BUILD / "tests/bench/make_trace", self.trace, launches])


class Files(ExportCase):
    def test_names_and_types_follow_from_each_other(self):
        for kind, extension in TYPES.items():
            self.assertEqual(self.gtrace("export", "-t", kind, "a").stdout, f"a{extension}\n")
            self.gtrace("export", "-o", f"b{extension}", "a")
            self.assertEqual(*((self.directory / f"{name}{extension}").read_bytes()[:64]
                               for name in "ab"))

    def test_refusals_leave_all_as_it_was(self):
        (self.directory / "taken").write_text("mine")
        for words, status, cause in (("-t xml a", 2, "'xml'"), ("", 2, "needs a trace"),
                                     ("-o taken a", 1, "--force-overwrite"),
                                     ("-f -o a.gtrace a", 1, "named as a trace"),
                                     ("-f -o taken a taken", 1, "one of the inputs"),
                                     ("-o out a taken", 1, "taken: "),
                                     ("-o no/out a", 1, "No such file"),
                                     ("-t sqlite -o - a", 2, "standard output")):
            with self.subTest(words):
                self.assertIn(cause, self.gtrace("export", *words.split(), status=status).stderr)
                self.assertEqual(self.files(), ["a.gtrace", "taken"])
                self.assertEqual((self.directory / "taken").read_text(), "mine")

    def test_a_full_disk_keeps_the_earlier_file(self):
        (self.directory / "out").write_text("earlier")
        for kind in TYPES:
            result = harness.run(["sh", "-c", 'ulimit -f 40; exec "$@"', "sh", GTRACE, "export",
                                  "-f", "-t", kind, "-o", "out", TRAIN], cwd=self.directory,
                                 status=1)
            self.assertIn("cannot write out", result.stderr)
            self.assertEqual(self.files(), ["a.gtrace", "out"])
            self.assertEqual((self.directory / "out").read_text(), "earlier")

    def test_progress_shows_only_on_a_terminal_and_only_when_long(self):
        # On the virtual clock, an export takes no time.
        self.assertNotIn("%", terminal.output_of(
            ["env", f"LD_PRELOAD={tracing.VIRTUAL_CLOCK}", GTRACE, "export", self.trace]))
        self.long_trace(20_000)
        # Progress appears only after a second. The reader pauses for that long after the first
        # byte, so the export blocks on a full pipe.
        slow = ["sh", "-c", '"$@" | { head -c 1; sleep 1; cat; } >/dev/null', "sh", GTRACE,
                "export", "-t", "json", "-o", "-", self.trace]
        self.assertRegex(terminal.output_of(slow), r"\rgtrace: exporting, \d+%(?s:.*)\r +\r")
        self.assertNotIn("%", harness.run(slow).stderr)

    def test_record_exports_its_run(self):
        result = self.gtrace("record", "-o", "b", "--export=sqlite,html,hdf",
                             harness.BUILD / "examples/driverAdd", env=harness.SIMULATOR)
        self.assertEqual(self.files(), ["a.gtrace", "b.gtrace", "b.html", "b.sqlite"])
        self.assertIn("ignoring --export=hdf", result.stderr)
        (self.directory / "b.gtrace").unlink()
        self.assertIn("b.sqlite exists", self.gtrace(
            "record", "-o", "b", "--export=sqlite", harness.BUILD / "examples/driverAdd",
            env=harness.SIMULATOR, status=1).stderr)
        self.assertIn("'xml'", self.gtrace("record", "--export", "xml", "true", status=2).stderr)


class Sqlite(ExportCase):
    def select(self, query):
        with contextlib.closing(sqlite3.connect(self.directory / "out")) as database:
            return database.execute(query).fetchall()

    def test_work_has_its_span_and_its_call(self):
        self.export("sqlite", TRAIN)
        self.assertEqual(self.select("PRAGMA integrity_check"), [("ok",)])
        self.assertEqual(sorted(span for table in ("KERNEL", "MEMCPY", "MEMSET") for span in
                                self.select(f"""SELECT work.start, work.end - work.start,
                                    correlationId FROM CUPTI_ACTIVITY_KIND_{table} AS work
                                    JOIN CUPTI_ACTIVITY_KIND_RUNTIME USING (correlationId)""")),
                         spans_of(TRAIN))

    def test_ranges_and_what_nsys_has_no_place_for(self):
        self.export("sqlite", self.trace)
        self.assertEqual(self.select("""SELECT start, end, eventType, category, color, doubleValue
                                        FROM NVTX_EVENTS WHERE text = 'send'"""),
                         [(us(115), us(170), 59, 3, 0xff112233, 1.5)])
        self.assertCountEqual(
            self.select("""SELECT value, timing, runs FROM GTRACE_OTHER_OPERATIONS
                           JOIN StringIds ON id = shortName WHERE value != 'slow'"""),
            [("inside", "in graph", 2), ("untimed", "untimed", 1), ("stuck", "unfinished", 1)])
        self.assertEqual(self.select("SELECT value FROM GTRACE_OPEN_CALLS JOIN StringIds "
                                     "ON id = nameId"), [("cudaDeviceSynchronize",)])

    def test_an_export_stands_for_its_traces(self):
        crafting.timed(self.directory / "b.gtrace", Craft(pid=7))
        self.gtrace("export", "a", "b")
        self.assertEqual(self.gtrace("stats", "a.sqlite").stdout,
                         self.gtrace("stats", "a", "b").stdout)
        (self.directory / "b.gtrace").unlink()
        self.assertIn("b.gtrace", self.gtrace("stats", "a.sqlite", status=1).stderr)

    def test_processes_with_one_pid_stay_apart(self):
        other = crafting.timed(self.directory / "b.gtrace", Craft(host="node2", uuid="GPU-b"))
        self.export("sqlite", self.trace, other)
        self.assertEqual(self.select("""SELECT DISTINCT host, pid, deviceId FROM GTRACE_TRACES
                                        JOIN CUPTI_ACTIVITY_KIND_KERNEL USING (globalPid)"""),
                         [("node1", 100, 0), ("node2", 100, 1)])


class Json(ExportCase):
    def test_a_kernel_has_pytorchs_arguments(self):
        document = json.loads(self.export("json", self.trace).read_text(encoding="utf-8"))
        kernel = next(event for event in document["traceEvents"] if event.get("cat") == "kernel")
        self.assertEqual(kernel, {
            "ph": "X", "pid": 0, "tid": 7, "ts": 131.501, "dur": 67.006, "cat": "kernel",
            "name": "void scale<float>(float*)", "args": {
                "device": 0, "context": 1, "stream": 7, "correlation": 4,
                "registers per thread": 64, "shared memory": 1536, "blocks per SM": 3,
                "warps per SM": 24, "grid": [66, 2, 3], "block": [128, 2, 1],
                "est. achieved occupancy %": 38}})
        self.assertEqual(document["deviceProperties"][0]["numSms"], 132)


class ReadByPerfetto(ExportCase):
    def timelines(self, *traces):
        for kind in ("perfetto", "json"):
            timeline = perfetto.Timeline(self.export(kind, *traces))
            self.assertEqual(timeline.complaints, [], kind)
            yield kind, timeline

    def test_a_period_has_its_work_and_no_broken_arrow(self):
        spans = spans_of(TRAIN)
        start_ns, end_ns = spans[len(spans) // 2][0], spans[len(spans) // 2 + 300][0]
        wanted = sorted(call for start, duration, call in spans
                        if start + duration >= start_ns and start < end_ns)
        for kind, timeline in self.timelines(TRAIN, "--filter-time", f"{start_ns}/{end_ns}"):
            work = timeline.of(*WORK)
            self.assertEqual(sorted(each.args["correlation"] for each in work), wanted, kind)
            self.assertEqual([each for each in work for call in each.arrows_from
                              if call.args["correlation"] != each.args["correlation"]], [], kind)

    def test_all_work_has_its_span_and_an_arrow_from_its_call(self):
        for trace in (self.trace, TRAIN):
            for kind, timeline in self.timelines(trace):
                work = timeline.of(*WORK)
                found = sorted((each.start, each.duration, each.args["correlation"])
                               for each in work)
                expected = spans_of(trace)
                self.assertEqual(len(found), len(expected), kind)
                # Perfetto reads JSON's microseconds into a double, and rounds down.
                slack = (0, 1) if kind == "json" else (0,)
                self.assertEqual([(a, b) for a, b in zip(found, expected) if a[2] != b[2] or
                                  b[0] - a[0] not in slack or b[1] - a[1] not in slack], [], kind)
                for each in work:
                    self.assertEqual([(call.category[:5], call.args["correlation"])
                                      for call in each.arrows_from],
                                     [("cuda_", each.args["correlation"])], (kind, each))

    def test_ranges_nest_cross_and_are_projected(self):
        for kind, timeline in self.timelines(self.trace):
            ranges = {each.name: each for each in timeline.of("user_annotation")}
            self.assertEqual({name: (each.start // 1000, each.duration // 1000)
                              for name, each in ranges.items()},
                             {"epoch": (90, 330), "step": (100, 310), "forward": (100, 50),
                              "lib:send": (115, 55), "request": (155, 275), "backward": (178, 12),
                              crafting.ODD_NAME_SHOWN: (175, 0), "replay": (1190, 200),
                              "hang": (1690, 310)}, kind)
            self.assertEqual(ranges["forward"].parent.name, "step")
            self.assertIn("worker", ranges["backward"].track)
            [backward] = (each for each in timeline.of("gpu_user_annotation")
                          if each.name == "backward")
            self.assertEqual((backward.start, backward.duration), (us(181.5), us(47.009)), kind)

    def test_memory_in_use(self):
        for kind, timeline in self.timelines(self.trace):
            self.assertEqual([row[2:] for row in timeline.counters if "GPU" in row[1]],
                             [(us(13), 1 << 20), (us(453), 0)], kind)

    def test_ranks_keep_their_own_arrows(self):
        traces = [crafting.timed(self.directory / f"{rank}.gtrace", Craft(rank=rank))
                  for rank in range(2)]
        for kind, timeline in self.timelines(*traces):
            self.assertEqual({(each.process[:6], call.process[:6]) for each in timeline.of(*WORK)
                              for call in each.arrows_from},
                             {("rank 0", "rank 0"), ("rank 1", "rank 1")}, kind)
