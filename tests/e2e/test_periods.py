"""Choosing a period with --last, --since, --until and --filter-time, on traces with exact times."""

import json
import re
import sqlite3
from datetime import datetime

import harness
from crafting import ALLOC, DEVICE, ORIGIN_NS, ORIGIN_UNIX_NS, Craft
from harness import GTRACE

SECOND = 10**9
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


class PeriodCase(harness.TestCase):
    def write(self, name, start, launches_s, end_s, readings=(), **options):
        """Writes a trace that starts at that time in UTC. The kernel at second N is named kN.
        `readings` says by how many seconds the wall clock is ahead, from which second on."""
        start_s = int(datetime.fromisoformat(f"{start}+00:00").timestamp())
        later_ns = start_s * SECOND - ORIGIN_UNIX_NS
        craft = Craft(later_ns=later_ns, **options)
        for at_s, ahead_s in readings:
            craft.add("wall_clock", host_ns=ORIGIN_NS + at_s * SECOND,
                      unix_ns=ORIGIN_UNIX_NS + later_ns + (at_s + ahead_s) * SECOND)
        craft.add("alloc", call=craft.call(1000, "cudaMalloc", ALLOC), kind=DEVICE, address=4096,
                  bytes=12345678, context=craft.context, device_plus_1=1)
        for at_s in launches_s:
            at_ns = at_s * SECOND + SECOND // 2
            craft.launch(at_ns, craft.define("kernel", name=f"k{at_s}"), at_ns + 50_000)
            craft.anchor(at_ns + 100_000)
        craft.write(self.directory / f"{name}.gtrace", end_s * SECOND)

    def gtrace(self, *words, zone="UTC0", status=0):
        return harness.run([GTRACE, *words], cwd=self.directory, status=status, env={"TZ": zone})

    def seconds(self, *words, zone="UTC0"):
        result = self.gtrace("stats", "-r", "cuda_gpu_kern_sum", "-f", "csv", *words, zone=zone)
        return sorted(int(row["Name"][1:]) for row in harness.parse_csv(result.stdout))


class WallClock(PeriodCase):
    def setUp(self):
        super().setUp()
        self.write("a", "2027-01-01 13:03:00", range(20), 20)

    def test_each_way_to_write_a_time_gives_the_same(self):
        for text in ("14:03:17", "14:03:17.25", "2:03:17 PM", "14:03:17 CET", "13:03:17Z",
                     "13:03:17 UTC", "2027-01-01 14:03:17", "[2027-01-01 14:03:17,250]",
                     "2027/01/01 14:03:17", "2027-01-01T13:03:17.000Z", "2027-01-01T14:03:17+01:00",
                     "2027-01-01T07:33:17-0530", "2027-01-01 13:03:17.25 +0000 UTC",
                     "01-01 14:03:17", "Jan  1 14:03:17", "Fri Jan  1 14:03:17 CET 2027",
                     "Fri, 01 Jan 2027 13:03:17 GMT", "01/Jan/2027:14:03:17 +0100", "@1798808597",
                     "1798808597.25", "1798808597250", "3s", "3s ago", "-3s"):
            with self.subTest(text):
                self.assertEqual(self.seconds("--since", text, "a", zone=BERLIN), [17, 18, 19])

    def test_each_way_to_give_a_period_gives_the_same(self):
        for words in (["--since", "13:03:10", "--until", "13:03:12"],
                      ["--last", "2", "--until", "13:03:12"], ["--last", "2s", "--until", "8s ago"],
                      ["--filter-time", "13:03:10/13:03:12"], ["--filter-time", "10s/13:03:12"],
                      ["--filter-time", "2027/01/01 13:03:10/2027/01/01 13:03:12"],
                      ["--filter-time", "/12s", "--last", "2s"], ["--filter-time", "10s/12s"]):
            with self.subTest(words):
                self.assertEqual(self.seconds(*words, "a"), [10, 11])
                self.assertIn("showing 2027-01-01 13:03:10.000 to 13:03:12.000 UTC (2.00000s, from "
                              "10.0000s into the run)", self.gtrace("stats", *words, "a").stderr)

    def test_the_period_is_shown_in_local_time(self):
        self.assertIn("2027-01-01 14:03:15.000 to 14:03:20.000 +0100",
                      self.gtrace("stats", "--last", "5s", "a", zone=BERLIN).stderr)

    def test_mistakes_are_named(self):
        for words, message in (
                (["--last", "soon"], "takes a duration"), (["--last", "0"], "takes a duration"),
                (["--since", "25:00"], "takes a time"), (["--since", "1403"], "takes a time"),
                (["--since", "14:03 PST"], "as an offset"),
                (["--since", "2027-02-30 10:00"], "takes a time"),
                (["--last", "1s", "--since", "13:03"], "give one"),
                (["--filter-time", "1s/", "--since", "13:03"], "give one"),
                (["--since", "13:03:12", "--until", "13:03:10"], "ends before it starts"),
                (["--since", "13:03", "--until", "13:03"], "has no length")):
            with self.subTest(words):
                self.assertIn(message, self.gtrace("stats", *words, "a", status=2).stderr)

    def test_a_period_that_is_not_covered_is_refused_by_every_command(self):
        for command in ["stats"], ["analyze"], ["diff"], ["export", "-o", "x.json"]:
            for words in ["--since", "13:04"], ["--last", "1m", "--until", "13:00"]:
                with self.subTest(command + words):
                    self.assertRegex(self.gtrace(*command, *words, "a", status=1).stderr,
                                     "there is nothing from (after|before) .*: the trace covers "
                                     "2027-01-01 13:03:00.000 to 13:03:20.000 UTC")
        self.assertFalse((self.directory / "x.json").exists())

    def test_an_idle_period_says_so(self):
        self.write("idle", "2027-01-01 13:03:00", [1], 60)
        for command in ["stats"], ["analyze"], ["export", "-o", "x.json"]:
            self.assertRegex(self.gtrace(*command, "--last", "5s", "idle").stderr,
                             "no GPU call or work from .*13:03:55.000 .* covers .*13:03:00.000")

    def test_a_period_may_pass_midnight(self):
        self.write("night", "2026-12-31 23:59:50", range(20), 20)
        for period in "23:59:58/00:00:02", "12-31 23:59:58/01-01 00:00:02":
            self.assertEqual(self.seconds("--filter-time", period, "night"), [8, 9, 10, 11])
        self.assertEqual(self.seconds("--since", "00:00:08", "night"), [18, 19])

    def test_a_time_that_is_covered_twice_is_refused(self):
        self.write("days", "2027-01-01 00:00:00", [3600, 90000], 200_000)
        self.assertRegex(self.gtrace("stats", "--since", "01:00", "days", status=2).stderr,
                         "ambiguous .*'2027-01-02 01:00:00.000 UTC' or '2027-01-03 01:00")
        self.assertEqual(self.seconds("--since", "01:00", "--until", "01-02 01:01", "days"),
                         [90000])

    def test_the_changes_to_and_from_summer_time(self):
        self.write("autumn", "2026-10-25 00:00:00", [1800, 5400], 7200)
        message = self.gtrace("stats", "--since", "2026-10-25 02:30", "autumn", zone=BERLIN,
                              status=2).stderr
        self.assertEqual([self.seconds("--since", text, "autumn", zone=BERLIN)
                          for text in re.findall("'(.*?)'", message)], [[1800, 5400], [5400]])
        self.assertIn("never showed", self.gtrace("stats", "--since", "2026-03-29 02:30", "autumn",
                                                  zone=BERLIN, status=2).stderr)

    def test_a_wall_clock_that_has_drifted_or_been_set_is_followed(self):
        self.write("set", "2027-01-01 13:03:00", range(20), 20, readings=[(5, 3), (15, 100)])
        self.assertEqual(self.seconds("--filter-time", "13:03:10/13:03:12", "set"), [7, 8])
        self.assertEqual(self.seconds("--since", "13:04:00", "set"), [15, 16, 17, 18, 19])
        self.assertIn("13:04:58.000 to 13:05:00.000",
                      self.gtrace("stats", "--last", "2s", "set").stderr)

    def test_ranks_share_one_period(self):
        self.write("r0", "2027-01-01 13:03:00", range(10), 10, rank=0, host="one")
        self.write("r1", "2027-01-01 13:01:00", range(100, 130), 130, readings=[(50, 2)], rank=1,
                   host="two")
        self.assertEqual(self.seconds("--last", "3s", "r0.gtrace", "r1.gtrace"), [9, 127, 128, 129])


class Commands(PeriodCase):
    def setUp(self):
        super().setUp()
        self.write("a", "2027-01-01 13:03:00", range(100, 120), 120)

    def test_every_export_holds_only_what_was_chosen(self):
        for kind in "sqlite", "perfetto", "json", "folded":
            for words, wanted in ((["--last", "2s"], {118, 119}), (["-k", "k10[12]"], {101, 102}),
                                  (["--last", "10s", "-k", "5"], {115})):
                with self.subTest(kind, words=words):
                    self.gtrace("export", "-f", "-t", kind, "-o", "out", *words, "a")
                    names = re.findall(rb"k(1[01]\d)", (self.directory / "out").read_bytes())
                    self.assertEqual(set(map(int, names)), wanted)

    def test_an_export_has_the_periods_calls_and_its_level_of_memory(self):
        self.gtrace("export", "--last", "2s", "-o", "a.sqlite", "a")
        database = sqlite3.connect(self.directory / "a.sqlite")
        self.addCleanup(database.close)
        starts = database.execute("SELECT start FROM CUPTI_ACTIVITY_KIND_RUNTIME").fetchall()
        self.assertEqual(starts, [(118_500_000_000,), (119_500_000_000,)])
        events = json.loads(self.gtrace("export", "--last", "2s", "-t", "json", "-o", "-",
                                        "a").stdout)["traceEvents"]
        self.assertEqual([(round(event["ts"]), *event["args"].values())
                          for event in events if event["ph"] == "C"], [(118_000_000, 12345678)])

    def test_diff_filters_both_runs(self):
        self.write("b", "2027-01-02 13:03:00", range(100, 119), 119)
        rows = harness.parse_csv(self.gtrace("diff", "-f", "csv", "--last", "2s", "a", "b").stdout)
        self.assertEqual({row["Name"]: row["Verdict"] for row in rows if row["Name"][0] == "k"},
                         {"k117": "new", "k118": "", "k119": "gone"})
        rows = harness.parse_csv(self.gtrace("diff", "-f", "csv", "-k", "k119", "a", "b").stdout)
        self.assertEqual([row["Name"] for row in rows if row["Verdict"]], ["all kernels", "k119"])

    def test_without_steps_a_period_is_compared_with_an_equal_one(self):
        result = self.gtrace("diff", "-f", "csv", "--last", "2s", "a")
        self.assertEqual({row["Name"]: row["Verdict"] for row in harness.parse_csv(result.stdout)
                          if row["Verdict"]},
                         {"k116": "gone", "k117": "gone", "k118": "new", "k119": "new"})
        self.assertIn("before: 2027-01-01 13:04:56.000 to 13:04:58.000", result.stderr)
        for length, message in ("100s", "as much time before"), ("1h", "no time before"):
            self.assertIn(message, self.gtrace("diff", "--last", length, "a", status=1).stderr)

    def test_reports_of_different_periods_go_to_different_files(self):
        for length in "1s", "2s":
            self.gtrace("stats", "-r", "cuda_api_sum", "-o", "out", "--last", length, "a")
        self.assertEqual(sorted(path.name for path in self.directory.glob("out*")),
                         ["out_cuda_api_sum_last=1s.csv", "out_cuda_api_sum_last=2s.csv"])
