"""launch_stats, occupancy, and the findings about kernels."""

import json

import answers
import crafting
import faults
import harness
import hip
import tracing
from crafting import Craft, us
from harness import GTRACE

SHAPES = tracing.PROGRAMS / "shapes"
LIMITS = ["Limit SM", "Limit Registers", "Limit SMem", "Limit Warps", "Limit Barriers"]


def cells(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def shape(blocks, threads, shared=0):
    return dict(grid_x=blocks, grid_y=1, grid_z=1, block_x=threads, block_y=1,
                dynamic_shared_bytes=shared)


class OnTheSimulator(tracing.TracedCase):
    def check(self, scenario):
        self.answers = self.directory / "answers.csv"
        self.path = self.trace_unnoticed(SHAPES, scenario, self.answers).path
        rows = answers.check_occupancy(self.path, self.answers)
        return sorted(rows, key=lambda row: int(row["GridXYZ"].split()[0]))

    def test_each_resource_limits_as_the_driver_says(self):
        self.assertEqual(cells(self.check("resources")[::3], "Blocks Per SM", "Limited By"),
                         [("32", "blocks"), ("8", "registers"), ("11", "shared memory"),
                          ("21", "barriers"), ("4", "barriers")])

    def test_the_comparison_sees_a_wrong_and_a_missing_answer(self):
        self.check("resources")
        text = self.answers.read_text()
        for spoilt in text.replace(",0,21,", ",0,20,"), "\n".join(text.splitlines()[:-1]):
            self.answers.write_text(spoilt)
            with self.assertRaisesRegex(AssertionError, "1 of 15 shapes differ"):
                answers.check_occupancy(self.path, self.answers)

    def test_preferences_that_change_between_launches(self):
        rows = self.check("preferences")
        self.assertEqual([int(row["SM SMem (B)"]) >> 10 for row in rows[::3]],
                         [228, 132, 64, 8, 228, 132, 8, 228, 228, 8, 132])
        self.assertEqual({row["Limit Barriers"] for row in rows}, {""})

    def test_a_kernel_and_its_function_share_their_preferences(self):
        self.assertEqual([int(row["SM SMem (B)"]) >> 10 for row in self.check("libraries")[::3]],
                         [228, 8, 64, 132])

    def test_the_oldest_driver_gives_the_same(self):
        columns = "GridXYZ", "Blocks Per SM", "Name"
        expected = cells(self.check("preferences"), *columns)
        old = self.trace(SHAPES, "preferences", env={"LD_LIBRARY_PATH": harness.BUILD / "sim-11.8"})
        self.assertCountEqual(cells(harness.report(old.path, "occupancy"), *columns), expected)

    def test_a_repeated_preference_is_no_call_and_no_new_kernel(self):
        trace = self.trace(SHAPES, "repeats")
        # Redefining the kernel at every launch would give all 100 launches a call stack. Only the
        # launches that stack sampling chooses should have one.
        self.assertLess(sum(bool(call["stack"]) for call in trace.calls.values()), 90)
        self.assertEqual(cells(harness.report(trace.path, "launch_stats"), "Instances",
                               "Cache Config"), [("100", "CachePreferShared")])
        self.assertEqual([name for name in trace.api() if "FuncSet" in name], [])

    def test_kernels_in_graphs(self):
        for mode in "graph", "node":
            harness.run([GTRACE, "record", "-o", self.directory / mode,
                         f"--cuda-graph-trace={mode}", SHAPES, "graph"], env=harness.SIMULATOR)
            [row] = harness.report(self.directory / mode, "launch_stats")
            self.assertEqual((row["Instances"], row["Waves Per SM"], bool(row["Total Time (ns)"])),
                             ("3", "1.00", True))

    def test_a_finding_cites_its_line(self):
        source = (harness.ROOT / "tests/e2e/programs/shapes.c").read_text().splitlines()
        [found] = [each for each in faults.findings(self.trace(SHAPES, "faulty").path)
                   if each["id"] == "small-grid"]
        self.assertIn("/* small-grid */", source[found["line"] - 1])


class OnHip(hip.RuntimeCase):
    def test_workgroups_on_a_compute_unit(self):
        trace = self.trace(hip.BUILD / "examples/matrixMul-hip")
        self.assertRegex(trace.of_type("kernel")[0]["target"], r"^gfx906\b")
        [row] = harness.report(trace.path, "occupancy")
        self.assertEqual(cells([row], "Limit SMem", "Limit Warps", "Limit Barriers"),
                         [("32", "10", "16")])
        self.assertEqual(float(row["Occupancy (%)"]), 10 * int(row["Blocks Per SM"]))


class Reports(harness.TestCase):
    def write(self, *launches, name="a", vendor=1, context_kind=0, rank=-1, **device):
        """Writes a trace. Each launch is a pair: the fields of its kernel, and the fields of the
        launch."""
        craft = Craft(vendor=vendor, rank=rank)
        gpu = craft.define("device", vendor=vendor, name="GPU", **{**crafting.H200, **device})
        craft.context = craft.define("context", device=gpu, number=2, kind=context_kind)
        craft.stream = craft.define("stream", context=craft.context, number=8)
        craft.anchor(0)
        for step, (kernel, fields) in enumerate(launches, 1):
            craft.launch(us(100 * step), craft.define("kernel", **{"name": "k", **kernel}),
                         us(100 * step + 50), **fields)
        craft.anchor(us(100 * len(launches) + 100))
        return craft.write(self.directory / f"{name}.gtrace", us(100 * len(launches) + 100))

    def test_figures_equal_those_in_ncus_sample_reports(self):
        trace = self.write(({"registers": 24, "static_shared_bytes": 4096}, shape(65536, 256)),
                           ({"registers": 34}, shape(4096, 256)),
                           ({"registers": 16}, shape(12288, 256)),
                           arch_major=8, arch_minor=6, processors=56, processor_threads=1536,
                           processor_blocks=16, processor_shared_bytes=102400)
        self.assertCountEqual(
            cells(harness.report(trace, "launch_stats"), "Threads", "Driver SMem (B)",
                  "Waves Per SM"),
            [("16777216", "1024", "195.05"), ("1048576", "1024", "12.19"),
             ("3145728", "1024", "36.57")])
        self.assertCountEqual(
            cells(harness.report(trace, "occupancy"), "Limit SM", "Limit Registers", "Limit Warps",
                  "Warps Per SM", "Occupancy (%)"),
            [("16", registers, "6", "48", "100.00") for registers in ("10", "6", "16")])

    def test_a_trace_from_before_preferences_were_recorded(self):
        trace = harness.ROOT / "tests/traces/v1-h200.gtrace"
        self.assertEqual(cells(harness.report(trace, "occupancy"), *LIMITS, "Occupancy (%)"),
                         [("32", "2", "25", "2", "", "100.00")])
        self.assertEqual(cells(harness.report(trace, "launch_stats"), "Waves Per SM",
                               "Cache Config"), [("3.88", "")])

    def test_the_next_step_and_clusters(self):
        trace = self.write(({"registers": 72}, dict(shape(8, 256), cluster_x=2, cluster_y=2,
                                                    cluster_z=1)),
                           ({"registers": 32, "cluster_blocks": 2, "most_blocks": 4}, shape(8, 64)))
        self.assertCountEqual(cells(harness.report(trace, "occupancy"), "Limited By", "Next Step"),
                              [("registers", "8 fewer registers give one more block"),
                               ("barriers", "")])
        self.assertCountEqual(cells(harness.report(trace, "launch_stats"), "Cluster Size"),
                              [("4",), ("2",)])

    def test_what_is_not_known_is_null(self):
        known, huge = {"registers": 32}, 2**64 - 1
        for case, (launch, options, missing) in {
            "attributes": (({}, shape(1, 32)), {}, {"Registers", "Static SMem (B)", "Local (B)"}),
            "block": ((known, shape(1, 0)), {}, {"Block Size", "Threads", "Dynamic SMem (B)"}),
            "architecture": ((known, shape(1, 32)), {"arch_major": 40}, set()),
            "target": ((known, shape(1, 32)), {"vendor": 2, "arch_major": 11}, {"Driver SMem (B)"}),
            "nonsense": (({"registers": huge, "static_shared_bytes": huge, "carveout_plus_1": huge,
                           "cache_config_plus_1": huge}, shape(huge, huge, huge)), {}, set()),
        }.items():
            with self.subTest(case):
                trace = self.write(launch, **options)
                result = harness.run([GTRACE, "stats", "-r", "launch_stats", "-f", "json", trace])
                [row] = json.loads(result.stdout)
                self.assertEqual({column for column, value in row.items() if value is None},
                                 {"Cluster Size", "Cache Config", "Waves Per SM", *missing})
                self.assertIn("occupancy and waves are empty", result.stderr)
                self.assertEqual(cells(harness.report(trace, "occupancy"), *LIMITS, "Blocks Per SM",
                                       "Occupancy (%)", "Limited By"), [("",) * 8])

    def test_a_green_context_has_an_occupancy_but_no_waves(self):
        trace = self.write(({"registers": 32}, shape(1, 32)), context_kind=2)
        self.assertEqual(cells(harness.report(trace, "launch_stats"), "SMs", "Waves Per SM"),
                         [("", "")])
        self.assertEqual(cells(harness.report(trace, "occupancy"), "Occupancy (%)"), [("50.00",)])

    def test_amd_targets(self):
        for kernel, device, expected in [
            ({"target": "gfx1100"}, dict(arch_major=11), ("6", "75.00")),
            ({"target": "gfx1102"}, dict(arch_major=11), ("4", "50.00")),
            ({}, dict(warp_threads=64, processor_threads=2560), ("2", "20.00")),
            ({}, dict(warp_threads=64, processor_threads=2048), ("4", "50.00")),
        ]:
            trace = self.write(({"registers": 120, **kernel}, shape(1, 256)), vendor=2, **device)
            self.assertEqual(cells(harness.report(trace, "occupancy"), "Blocks Per SM",
                                   "Occupancy (%)"), [expected])

    def test_ranks_share_a_row_only_if_all_is_alike(self):
        for rank, (registers, processors) in enumerate([(32, 132), (32, 132), (64, 132), (32, 66)]):
            self.write(({"registers": registers}, shape(1056, 256)), name=f"r{rank}", rank=rank,
                       processors=processors)
        self.assertCountEqual(
            cells(harness.report(self.directory, "launch_stats"), "Instances", "Registers",
                  "Waves Per SM"), [("2", "32", "1.00"), ("1", "64", "2.00"), ("1", "32", "2.00")])
        result = harness.run([GTRACE, "stats", "-r", "occupancy", "--csv", "--per-rank",
                              self.directory])
        self.assertEqual(cells(harness.parse_csv(result.stdout), "Rank", "Blocks Per SM"),
                         [("0", "8"), ("1", "8"), ("2", "4"), ("3", "8")])

    def test_counts_and_times_are_the_kernel_summarys(self):
        for trace in (crafting.hung(self.directory / "a.gtrace"),
                      crafting.sampled(self.directory / "b.gtrace")):
            for argument in "", ":nvtx-name":
                columns = "Time (%)", "Total Time (ns)", "Instances", "GridXYZ", "Name"
                ours = cells(harness.report(trace, f"occupancy{argument}"), *columns)
                theirs = cells(harness.report(trace, f"cuda_gpu_kern_gb_sum{argument}"), *columns)
                # Leave out `scale`, whose launches differ in dynamic shared memory.
                # cuda_gpu_kern_gb_sum does not tell such launches apart.
                self.assertCountEqual([row for row in ours if "scale" not in row[-1]],
                                      [row for row in theirs if "scale" not in row[-1]])

    @harness.not_under("tsan", because="smaller traces show TSan the same threads")
    def test_more_shapes_than_are_counted_in_memory(self):
        count = 34_000
        craft = Craft()
        kernel = craft.define("kernel", name="k", registers=32)
        for step, blocks in enumerate([*range(1, count + 1), 7], 1):
            craft.launch(us(10 * step), kernel, None, timing=1, **shape(blocks, 32))
        rows = harness.report(craft.write(self.directory / "a.gtrace", us(10 * count + 20)),
                              "launch_stats")
        self.assertEqual(cells(rows[:2], "Instances", "Grid Size"), [("2", "7"), ("1", "1")])
        self.assertEqual(len(rows), count)


class Findings(harness.TestCase):
    """Findings on made-up traces, each with ten launches of a kernel that by default takes 1 ms."""

    def find(self, fields, *, name="_Z4workPf", caller="/bin/app", beside=False, after_us=0,
             duration_us=1000, **kernel):
        craft = Craft()
        stack = 0
        for path in ("/bin/app", caller) if caller else ():
            stack = craft.define("frame", caller=stack, offset=64,
                                 module=craft.define("module", path=path))
        judged = craft.define("kernel", name=name, **{"registers": 32, **kernel})
        sound = craft.define("kernel", name="sound", registers=32)
        side = craft.define("stream", context=craft.context, number=8, kind=3)
        end_us = 10
        for step in range(10):
            call = craft.call(us(10 + step * 20), "cudaLaunchKernel", crafting.LAUNCH, stack=stack)
            end_us += duration_us
            craft.work(call, "launch", us(end_us), kernel=judged, block_z=1, **fields)
            if beside or after_us:
                end_us += after_us
                craft.launch(us(14 + step * 20), sound, us(end_us), stream=side if beside else 0)
        craft.anchor(us(end_us + 10))
        self.trace = craft.write(self.directory / "a.gtrace", us(end_us + 10))
        return faults.findings(self.trace)

    def expect(self, found, fault, gain_ms, evidence):
        """The first of the ten steps is warm-up. The gain is for one step."""
        self.assertEqual([(each["id"], each["count"]) for each in found], [(fault, 9)])
        self.assertAlmostEqual(found[0]["step_gain_ns"] / 1e6, gain_ms, delta=0.02)
        self.assertRegex(found[0]["evidence"], rf"^work takes .* in 9 launches\. .*{evidence}")

    def test_small_grid(self):
        self.expect(self.find(shape(33, 256)), "small-grid", 0.74, "33 of the GPU's 132")
        self.assertEqual(self.find(shape(100, 256)), [])

    def test_low_occupancy(self):
        self.expect(self.find(shape(10**5, 64, 49152)), "low-occupancy", 0.74,
                    "4 of its 64-thread blocks.* 12.5%, limited by shared memory; 3584 bytes less")
        self.expect(self.find(shape(10**5, 4)), "low-occupancy", 0.87, "28 of a warp's 32 threads")
        self.expect(self.find(shape(264, 256), registers=255), "low-occupancy", 0.49,
                    "by registers")

    def test_occupancy_that_is_usual_or_that_the_grid_would_not_use(self):
        self.assertEqual(self.find(shape(10**5, 256), registers=128), [])
        self.assertEqual(self.find(shape(132, 256), registers=255), [])

    def test_local_memory(self):
        self.expect(self.find(shape(4096, 256), local_bytes=512), "local-memory", 0.22, "512 B")
        self.expect(self.find(shape(10**6, 256), local_bytes=512), "local-memory", 0.49, "512 B")
        self.assertEqual(self.find(shape(10**6, 256), local_bytes=40), [])
        self.assertEqual(self.find(shape(132, 256), local_bytes=512), [])

    def test_only_time_that_matters_counts(self):
        self.assertEqual(self.find(shape(1, 256), after_us=30_000), [])
        self.assertEqual(self.find(shape(1, 256), duration_us=90), [])
        self.assertEqual(self.find(shape(1, 256), beside=True), [])

    def test_libraries_kernels_are_not_blamed(self):
        for options in [dict(caller="/lib/libcublas.so.13"), dict(caller="/lib/libtorch_cuda.so"),
                        dict(caller=None), dict(name="ampere_sgemm_128x64_nn"),
                        dict(name="sm90_xmma_gemm_f32f32"), dict(name="ncclDevKernel_AllReduce"),
                        dict(name="_ZN7cutlass6KernelI4GemmEEvNT_6ParamsE"),
                        dict(name="_ZN3cub6detail12ReduceKernelEPf")]:
            with self.subTest(options):
                self.assertEqual(self.find(shape(1, 256), **options), [])
        self.assertEqual(len(self.find(shape(1, 256), name="_Z4workPN7cutlass6half_tE")), 1)

    def test_unknown_resources_are_no_fault(self):
        self.assertEqual(self.find(shape(10**5, 64, 49152), registers=0), [])
