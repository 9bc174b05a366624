"""What analyze says that it could not judge."""

import json

import harness
from crafting import ALLOC, DEVICE, GRAPH, SYNC, Craft, us
from harness import GTRACE

TIMING_OFF, ONE_QUEUE = 1, 6
ABOUT_KERNELS = ["low-occupancy", "small-grid", "local-memory"]


def busy(craft, launches=100, **fields):
    """Adds launches that keep the GPU busy for 100 us each."""
    kernel = craft.define("kernel", name="work", registers=32)
    for index in range(launches):
        craft.launch(us(10 * index), kernel,
                     None if fields.get("timing") else us(100 * index + 110), **fields)
    return craft


class NotJudged(harness.TestCase):
    def write(self, craft, name="a.gtrace"):
        craft.anchor(us(50_000))
        return craft.write(self.directory / name, us(50_000))

    def judge(self, path, *options):
        """Returns the omissions by their cause, after checking that the text has them too."""
        text = harness.run([GTRACE, "analyze", *options, path]).stdout
        omissions = json.loads(harness.run([GTRACE, "analyze", "-f", "json", *options,
                                            path]).stdout)["not_judged"]
        self.assertEqual("Findings: none" in text, not omissions)
        for each in omissions:
            self.assertIn(f"   Why:   {each['reason']}\n", text.split("======== Not judged:")[1])
        return {each["cause"]: each for each in omissions}

    def test_none_means_that_all_was_judged(self):
        self.assertEqual(self.judge(self.write(busy(Craft()))), {})

    def test_without_timing_only_the_findings_about_time_are_left_out(self):
        off = self.judge(self.write(busy(Craft(mode=1), timing=TIMING_OFF)))["timing-off"]
        self.assertFalse(off["in_part"])
        self.assertLessEqual({"sync-in-loop", "gpu-idle", *ABOUT_KERNELS}, set(off["findings"]))
        self.assertFalse({"leak", "api-error"} & set(off["findings"]))

    def test_work_without_times_has_its_cause(self):
        untimed = self.judge(self.write(busy(Craft(), timing=ONE_QUEUE)))["untimed"]
        self.assertRegex(untimed["reason"], "^100 of the 100 .* CUDA_DEVICE_MAX_CONNECTIONS=1")
        self.assertFalse(untimed["in_part"])

    def test_steps_that_share_one_reading_claim_no_spread(self):
        craft = busy(Craft(), timing=ONE_QUEUE)
        craft.add("sync", context=craft.context,
                  call=craft.call(us(1000), "cudaDeviceSynchronize", SYNC, duration_ns=us(9000)))
        text = harness.run([GTRACE, "analyze", self.write(craft)]).stdout
        self.assertRegex(text, r"The mean step of .* takes ~\S+ The trace lacks the times")
        self.assertNotIn("Four in five", text)

    def test_one_untimed_operation_matters_only_if_it_hides_much_time(self):
        for pause_us, expected in (0, []), (30_000, [("untimed", True)]):
            craft = Craft()
            kernel = craft.define("kernel", name="work")
            for index in range(100):
                at_us = 100 * index + (pause_us if index > 50 else 0)
                craft.launch(us(at_us), kernel, us(at_us + 100))
                if index == 50:
                    craft.launch(us(at_us + 10), craft.define("kernel", name="rare"), None,
                                 timing=ONE_QUEUE)
            self.assertEqual([(cause, each["in_part"])
                              for cause, each in self.judge(self.write(craft)).items()], expected)

    def test_graphs_without_timed_nodes(self):
        craft = Craft()
        plan = craft.define("plan", nodes=1)
        craft.define("node", plan=plan, kernel=craft.define("kernel", name="inside"))
        for index in range(20):
            craft.work(craft.call(us(10 * index), "cudaGraphLaunch", GRAPH), "graph",
                       us(100 * index + 110), handle=1, plan=plan)
        nodes = self.judge(self.write(craft))["graph-nodes"]
        self.assertEqual((nodes["findings"], nodes["in_part"]), (ABOUT_KERNELS, True))

    def test_a_suspect_kernel_or_block_without_a_stack(self):
        small = self.judge(self.write(busy(Craft(), grid_x=1, grid_y=1, grid_z=1)))
        self.assertEqual(small["no-stacks"]["findings"], ABOUT_KERNELS)
        craft = busy(Craft())
        craft.add("alloc", call=craft.call(us(2000), "cudaMalloc", ALLOC), kind=DEVICE,
                  address=4096, bytes=1 << 20, context=craft.context, device_plus_1=1)
        self.assertEqual(self.judge(self.write(craft))["no-stacks"]["findings"], ["leak"])

    def test_a_file_that_is_cut_short(self):
        path = self.write(busy(Craft()))
        path.write_bytes(path.read_bytes()[:-20])
        self.assertIn("lost-records", self.judge(path))

    def test_the_option_r(self):
        path = self.write(busy(Craft(mode=1), timing=TIMING_OFF))
        omissions = self.judge(path, "-r", "gpu-idle,bank-conflicts,leak")
        self.assertEqual(omissions["timing-off"]["findings"], ["gpu-idle"])
        self.assertEqual(omissions["no-counters"]["findings"], ["bank-conflicts"])
        self.assertIn("api-error", omissions["not-asked"]["findings"])
        self.assertNotIn("leak", omissions["not-asked"]["findings"])
        self.assertEqual(list(self.judge(path, "-r", "leak")), ["not-asked"])

    def test_ranks_share_one_entry(self):
        self.write(busy(Craft(pid=100, rank=0)), "r0.gtrace")
        for rank in 1, 2:
            self.write(busy(Craft(pid=100 + rank, rank=rank, mode=1), timing=TIMING_OFF),
                       f"r{rank}.gtrace")
        off = self.judge(self.directory)["timing-off"]
        self.assertEqual(off["processes"], 2)
        self.assertIn("rank 1", off["process"])
