"""`gtrace analyze` and the reports of transfers and memory, on real and crafted traces."""

import json
import shutil

import crafting
import faults
import harness
from crafting import ALLOC, COPY, DEVICE, FREE, PAGEABLE, PINNED, POP, PUSH, SYNC, Craft, us
from harness import GTRACE

STORE = harness.ROOT / "tests/traces/faults"
MEASURED = harness.parse_csv((STORE / "measured.csv").read_text())
MB = 10**6


class RealTraces(harness.TestCase):
    def test_each_fault_is_found_on_its_line_and_with_its_gain(self):
        self.assertCountEqual([row["fault"] for row in MEASURED], faults.LINES)
        for row in MEASURED:
            with self.subTest(row["fault"]):
                [found] = faults.findings(STORE / f"{row['fault']}-slow.gtrace")
                self.assertEqual((found["id"], found["file"], found["line"]),
                                 (row["fault"], "examples/faults.cu", int(row["line"])))
                gain_ns = (float(row["slow_ms"] or 0) - float(row["fixed_ms"] or 0)) * 1e6
                self.assertTrue(gain_ns / 2 <= (found["gain_ns"] or 0) <= gain_ns * 2, found)
                self.assertEqual(faults.findings(STORE / f"{row['fault']}-fixed.gtrace"), [])

    def test_training(self):
        for job in faults.IN_TRAINING:
            with self.subTest(job):
                faults.check_training(job, STORE / f"training-{job}.gtrace")

    def test_a_frameworks_bookkeeping_on_a_slow_host_is_no_second_finding(self):
        faults.check_training("tiny", STORE / "training-tiny-slow-host.gtrace")

    def test_python_without_ranges_is_told_how_to_get_them(self):
        result = harness.run([GTRACE, "analyze", STORE / "training-tiny.gtrace"])
        self.assertIn("emit_nvtx", result.stderr)
        self.assertNotRegex(result.stdout + result.stderr, "libtorch|python3\\.")

    def test_healthy_programs_get_none(self):
        self.assertEqual(faults.findings(harness.ROOT / "examples/matrixMul.gtrace",
                                         harness.ROOT / "examples/train.gtrace",
                                         harness.ROOT / "tests/traces/v1-solver.gtrace"), [])

    def test_every_moment_counts_once(self):
        for trace in harness.traces_in(STORE):
            records = harness.run([GTRACE, "dump", trace]).stdout
            origin_ns, alive_ns = (int(records.rpartition(f" {field}=")[2].split()[0])
                                   for field in ("origin_ns", "alive_ns"))
            [gpu] = json.loads(harness.run([GTRACE, "analyze", "-f", "json", trace]).stdout)["gpus"]
            self.assertEqual(gpu["wall_ns"], alive_ns - origin_ns, trace.name)

    def test_ranks_share_a_finding_and_the_largest_comes_first(self):
        for name in ("faults.debug", "leak-slow.gtrace", "alloc-in-loop-slow.gtrace",
                     "round-trip-slow.gtrace"):
            shutil.copy(STORE / name, self.directory)
        harness.write_twin(STORE / "round-trip-slow.gtrace", self.directory / "twin.gtrace")
        self.assertEqual([(each["id"], each["processes"])
                          for each in faults.findings(self.directory)],
                         [("round-trip", 2), ("alloc-in-loop", 1), ("leak", 1)])
        text = harness.run([GTRACE, "analyze", "-r", "leak", self.directory]).stdout
        self.assertRegex(text, r"Findings:\n\n1. leak\n.*faults.cu.*\n.*1 of 4 (.*\n){4}=+ Not")


class CraftedCase(harness.TestCase):
    """Tests on crafted traces. In these, the model starts a kernel or copy 1.5 us after its call
    starts, or 3 us after the previous operation ends."""

    def begin(self, **options):
        self.craft = Craft(**options)
        self.kernel = self.craft.define("kernel", name="k")
        return self.craft

    def launch(self, at_us, duration_us, kernel=0, **fields):
        self.craft.launch(us(at_us), kernel or self.kernel, us(at_us + 3 + duration_us), **fields)

    def copy(self, at_us, duration_us, size, kinds, stream=0, **addresses):
        self.craft.work(self.craft.call(us(at_us), "cudaMemcpyAsync", COPY), "copy",
                        us(at_us + 3 + duration_us), stream, bytes=size, from_kind=kinds[0],
                        to_kind=kinds[1], **addresses)

    def sync(self, at_us, duration_us):
        self.craft.add("sync", context=self.craft.context, call=self.craft.call(
            us(at_us), "cudaDeviceSynchronize", SYNC, duration_ns=us(duration_us)))

    def memory(self, at_us, name, address, size=0, duration_us=3):
        """Adds an allocation inside a range called `name`, or a free if `name` is empty."""
        if name:
            self.craft.annotate(us(at_us), PUSH, name)
        call = self.craft.call(us(at_us), *(("cudaMalloc", ALLOC) if name else ("cudaFree", FREE)),
                               duration_ns=us(duration_us))
        self.craft.add("alloc" if name else "free", call=call, kind=DEVICE, address=address,
                       **({"bytes": size, "context": self.craft.context} if name else {}))
        if name:
            self.craft.annotate(us(at_us + duration_us), POP)

    def end(self, at_us, exits=True):
        self.craft.anchor(us(at_us))
        self.trace = self.craft.write(self.directory / "a.gtrace", us(at_us), exits)
        self.result = harness.run([GTRACE, "analyze", "-f", "json", self.trace])
        return json.loads(self.result.stdout)


class Usage(CraftedCase):
    def test_idle_time_by_cause(self):
        craft = self.begin()
        other = craft.define("stream", context=craft.context, number=8, kind=3)
        self.launch(1000, 100)
        self.launch(1300, 100)
        self.sync(1310, 140)
        self.launch(1450, 100)
        self.memory(1600, "a", 64, 8, duration_us=300)
        self.launch(1900, 100)
        self.copy(1950, 100, 8, (DEVICE, DEVICE), other)
        craft.call(us(2100), "cudaMemcpy", COPY, duration_ns=us(70))
        self.launch(2200, 100)
        self.launch(2250, 150, craft.define("kernel", name="ncclKernel_AllReduce"), stream=other)
        [gpu] = self.end(3000)["gpus"]
        self.assertEqual(gpu, {
            "gpu": 0, "name": "Crafted GPU", "process": "app 100", "wall_ns": us(3000),
            "kernels_ns": us(500), "communication_ns": us(100), "copies_ns": us(50),
            "unknown_ns": 0, "estimated": False, "idle_ns": us(2350), "idle": {
                "startup_ns": us(1001.5), "host_busy_ns": us(331.5), "host_in_copy_ns": us(70),
                "host_in_alloc_ns": us(300), "host_in_sync_ns": us(48.5), "queued_ns": 0,
                "waiting_ns": 0,
                "after_ns": us(598.5)}})

    def test_time_outside_the_windows_is_not_idle(self):
        craft = self.begin()
        for at_us in (1000, 900_000):
            craft.add("window", opened=1, host_ns=crafting.ORIGIN_NS + us(at_us))
            self.launch(at_us + 10, 100)
            craft.add("window", opened=0, host_ns=crafting.ORIGIN_NS + us(at_us + 200))
        analysis = self.end(2_000_000)
        self.assertEqual((analysis["gpus"][0]["wall_ns"], analysis["findings"]), (us(400), []))


class Rules(CraftedCase):
    def ids(self, at_us, **options):
        return [each["id"] for each in self.end(at_us, **options)["findings"]]

    def test_a_remedy_is_in_the_vendors_words(self):
        self.begin(vendor=2)
        for at_us in range(0, 100_000, 5000):
            self.copy(at_us, 4000, 20 * MB, (PAGEABLE, DEVICE))
            self.launch(at_us + 4010, 10)
        found = self.end(100_000)["findings"][0]
        self.assertRegex(found["remedy"], "hipHostMalloc.*hipHostRegister")

    def test_copies_that_happen_once_are_start_up(self):
        self.begin()
        for piece in range(500):
            self.copy(20 * piece, 10, 100, (PAGEABLE, DEVICE), to=4096 * piece)
        for piece in range(10):
            self.copy(10_000 + 5000 * piece, 4990, 20 * MB, (PAGEABLE, DEVICE))
        self.launch(60_000, 1000)
        self.assertEqual(self.ids(62_000), [])

    def test_copies_that_may_depend_on_each_other_are_not_told_to_overlap(self):
        for moves, expected in ((0, []), (MB, ["no-overlap"] * 2)):
            self.begin()
            for step in range(20):
                self.copy(3000 * step, 990, MB, (PINNED, DEVICE), **{"from": 64 + step * moves})
                self.launch(3000 * step + 1000, 990)
                self.copy(3000 * step + 2000, 990, MB, (DEVICE, PINNED), to=128 + step * moves)
            self.assertEqual(self.ids(60_000), expected)

    def test_long_pauses_count_only_after_start_up_and_if_they_recur(self):
        for pauses, expected in (((1,), []), ((50,), []), ((30, 50), ["gpu-idle"])):
            self.begin()
            for launch in range(60):
                self.launch(1000 * launch + 500_000 * sum(launch >= at for at in pauses), 996)
            self.assertEqual(self.ids(1_100_000), expected)

    def test_one_long_pause_counts_in_a_program_without_steps(self):
        craft = self.begin()
        for launch in range(60):
            self.launch(1000 * launch + 500_000 * (launch >= 50), 996,
                        craft.define("kernel", name=f"k{launch}"))
        self.assertEqual(self.ids(600_000), ["gpu-idle"])

    def test_one_pageable_buffer_that_is_sent_again_and_again(self):
        self.begin()
        for piece in range(10):
            self.copy(5000 * piece, 4990, 20 * MB, (PAGEABLE, DEVICE), **{"from": 64})
        self.assertEqual(self.ids(62_000), ["pageable-copy"])

    def test_waits_in_a_row_are_one(self):
        self.begin()
        for at_us in range(0, 30_000, 1500):
            self.launch(at_us, 1000)
            self.sync(at_us + 5, 1000)
            self.sync(at_us + 1006, 1)
        self.assertEqual(self.ids(30_000), ["sync-in-loop"])

    def test_gpus_that_idle_side_by_side_gain_once(self):
        gains = []
        for count in (1, 2):
            craft = self.begin()
            device = craft.define("device", ordinal=1, vendor=1, name="Second", uuid="GPU-b2")
            context = craft.define("context", device=device, number=2,
                                   calibration=craft.define("calibration", measured=1))
            other = craft.define("stream", context=context, number=8)
            craft.add("anchor", context=context, gpu_ns=0, host_ns=crafting.ORIGIN_NS)
            for at_us in range(400_000, 500_000, 2000):
                for index, stream in enumerate((craft.stream, other)[:count]):
                    self.launch(at_us + 10 * index, 1000, stream=stream)
            [found] = self.end(500_000)["findings"]
            gains.append((round(found["gain_ns"] / us(1000)), round(found["share"], 1)))
        self.assertEqual(gains, [(49, 0.5)] * 2)

    def test_a_pool_is_a_leak_only_if_it_grows_to_the_end(self):
        for growing_steps, expected in ((20, []), (100, ["leak"])):
            self.begin()
            for step in range(100):
                if step < growing_steps:
                    self.memory(1000 * step, "step", 4096 * (step + 1), MB)
                self.launch(1000 * step + 5, 996)
            self.assertEqual(self.ids(101_000, exits=False), expected)

    def test_an_answer_is_no_error_and_a_fault_is_named_once(self):
        craft = self.begin()
        waiting, fault = (craft.define("result", code=code, meaning=meaning, name=name) for
                          code, meaning, name in ((600, 1, "NOT_READY"), (700, 2, "<b>\x1b")))
        for at_us, (name, result) in enumerate((("cuStreamQuery", waiting), ("cuSync", fault),
                                                ("cuMemFree", fault))):
            craft.call(us(10 * at_us), name, result=result)
        [found] = self.end(100)["findings"]
        self.assertRegex(found["evidence"], r"^cuSync returned <b>\\x1b \(700\)")


class Reports(CraftedCase):
    def rows(self, report):
        return [",".join(row.values()) for row in
                harness.report(self.trace, report, "csv:mem=B:time=ns")]

    def test_transfers(self):
        craft = self.begin()
        other = craft.define("stream", context=craft.context, number=8, kind=3)
        self.launch(100, 100)
        for at_us, name in ((175, "load 1"), (400, "load 2"), (700, "other")):
            craft.annotate(us(at_us), PUSH, name)
            self.copy(at_us, 100, 2 * MB, (PINNED, DEVICE), other)
            craft.annotate(us(at_us + 4), POP)
        self.sync(761.5, 100)
        call = craft.call(us(900), "cudaMemcpy", COPY, duration_ns=us(20))
        craft.add("work", call=call, stream=craft.stream, operations=1, timing=1, flags=7)
        craft.add("copy", call=call, bytes=4, from_kind=DEVICE, to_kind=PAGEABLE)
        self.end(1000)
        self.assertEqual(self.rows("transfers"), [
            "Host-to-Device,Pinned,1-16 MiB,3,6000000,300000,20000.000,40000,8.3,all,",
            "Device-to-Host,Pageable,< 4 KiB,1,4,,,20000,,all,",
            "Host-to-Device,Pinned,1-16 MiB,2,4000000,200000,20000.000,0,12.5,range load,",
            "Host-to-Device,Pinned,1-16 MiB,1,2000000,100000,20000.000,40000,0.0,range other,",
            "Device-to-Host,Pageable,< 4 KiB,1,4,,,20000,,unknown,"])

    def test_copies_side_by_side_share_a_wait(self):
        craft = self.begin()
        for number in range(4):
            self.copy(10 * number, 1000 - 10 * number, MB, (PINNED, DEVICE),
                      craft.define("stream", context=craft.context, number=8 + number, kind=3))
        self.sync(201.5, 900)
        self.end(2000)
        self.assertEqual(self.rows("transfers")[0].split(",")[7], str(us(800)))

    def test_memory_and_who_held_it_at_the_peak(self):
        craft = self.begin()
        for step, change in enumerate((("early", 1, 500), ("kept", 2, 100), (None, 1),
                                       ("loop", 3, 300), ("loop", 4, 400), (None, 3), (None, 4),
                                       ("late", 5, 600))):
            self.memory(10 * step, *change)
        craft.add("life", call=craft.call(us(90), "cudaDeviceReset"), ended=1,
                  definition=craft.context)
        self.end(100)
        self.assertEqual(self.rows("memory"), ["Device 0,800,43000,5,3,1900,24000,2,700,all",
                                               "Device 0,700,,2,2,700,12000,0,0,range loop",
                                               "Device 0,100,,1,0,100,3000,1,100,range kept",
                                               "Device 0,0,,1,0,600,3000,1,600,range late",
                                               "Device 0,0,,1,1,500,6000,0,0,range early"])


class NsysRules(harness.TestCase):
    """The rules that `gtrace analyze` shares with nsys. tests/peers compares their rows with
    nsys's."""

    def analyze(self, *words, status=0):
        return harness.run([GTRACE, "analyze", *words, STORE / "round-trip-slow.gtrace"],
                           cwd=self.directory, status=status)

    def test_rows_and_files(self):
        rows = harness.parse_csv(self.analyze("-r", "cuda_memcpy_sync", "-f", "csv").stdout)
        durations = [int(row["Duration (ns)"]) for row in rows]
        self.assertEqual((len(rows), durations), (50, sorted(durations, reverse=True)))
        self.assertEqual(self.analyze("-r", "cuda_memcpy_sync:rows=-1", "-o", "b").stdout,
                         "b_cuda_memcpy_sync_rows=-1.csv\n")
        self.assertEqual(len(next(self.directory.iterdir()).read_text().splitlines()), 201)
        self.assertEqual(len(self.analyze("-o", "all").stdout.splitlines()), 6)

    def test_bad_usage(self):
        for words, cause in (("-r leaks", "'leaks'"), ("-r gpu_gaps:chunks=2", "'chunks=2'"),
                             ("-r gpu_time_util:chunks=0", "'chunks=0'"), ("-f xml", "'xml'"),
                             ("-r leak,gpu_gaps", "apart from"), ("--timeunit ms", "is for")):
            self.assertIn(cause, self.analyze(*words.split(), status=2).stderr)
