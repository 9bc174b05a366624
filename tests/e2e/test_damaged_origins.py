"""Traces whose Python frames, origins and tensors refer to ids that are missing, of the wrong type,
or their own. Every report and export must read them."""

import json
import random

import harness
from crafted_python import PACKAGES, PythonCraft
from crafting import ALLOC, DEVICE, GRAPH, LAUNCH, ODD_NAME, ORIGIN_NS, PUSH, SYNC, us
from harness import GTRACE

REPORTS = "steps,lines,operators,syncs,transfers,memory,nvtx_kern_sum,nvtx_gpu_proj_sum"
FILES = ("", "/", "..", "/../..", "<", "<string>", "a", "/bin/", "/bin/a", "/app/train.py",
         "/tmp/ipykernel_1/", "/site-packages/", "/lib/python3.12/", "x.runfiles/pip_a/", ODD_NAME,
         f"{PACKAGES}/torch/_dynamo/eval_frame.py", b"/a\0b.py")
NUMBERS = 0, 1, 7, 2**31, 2**32, 2**63, 2**64 - 1
FIELDS = {
    "python_frame": ("caller code", "line"),
    "origin": ("python torch_operator node forward backward backward_thread", ""),
    "tensor_totals": ("", "allocations frees allocated_bytes most_reserved_bytes most_reserved_ns "
                          "errors survived_errors"),
    "snapshot": ("origin", "host_ns bytes reserved_bytes allocations error request_bytes "
                           "first_request_bytes larger_requests"),
    "holder": ("snapshot origin", "bytes tensors earlier_tensors rise_start rise_end "
                                  "rise_start_ns"),
    "python_problem": ("", "problem version"),
}
TYPES = {"caller": "python_frame", "python": "python_frame", "forward": "python_frame",
         "backward": "python_frame", "node": "torch_operator", "backward_thread": "thread"}


class Tangle(PythonCraft):
    def __init__(self, seed: int) -> None:
        super().__init__(pid=100 + seed)
        self.random = random.Random(seed)
        self.by_type: dict[str, list[int]] = {"thread": [self.main]}
        self.annotate(0, PUSH, "step")
        for round_ in range(1, 100):
            self.keep("code", file=self.random.choice(FILES), name=self.random.choice(FILES))
            self.keep("torch_operator", name=self.random.choice(FILES))
            for record, (references, numbers) in FIELDS.items():
                self.keep(record, **{name: self.id_for(name) for name in references.split()},
                          **{name: self.random.choice(NUMBERS) for name in numbers.split()})
            self.add_calls(us(1000 * round_))
        self.add("open_call", id=10**6, thread=self.main, start_ns=ORIGIN_NS + us(100_000),
                 function=self.function("cudaDeviceSynchronize", SYNC),
                 origin=self.id_for("origin"))
        self.anchor(us(100_000))

    def keep(self, record: str, **fields) -> None:
        self.by_type.setdefault(record, []).append(self.define(record, **fields))

    def id_for(self, field: str) -> int:
        """Usually a recent id of the right type; else one of any type, a later one, or none."""
        newest = max(max(ids) for ids in self.by_type.values())
        right = self.by_type.get(TYPES.get(field, field), [0])[-3:]
        return self.random.choice([*right, *right, *right, 0, newest, newest + 1, newest + 9,
                                   2**64 - 1])

    def add_calls(self, at_ns: int) -> None:
        kernel = self.once("kernel", name="kernel")
        self.launch_from(self.id_for("origin"), at_ns, at_ns + us(50))
        self.call(at_ns + us(10), "cudaLaunchKernel", LAUNCH, origin=self.id_for("origin"),
                  result=self.once("result", code=1, name="cudaErrorInvalidValue"))
        self.call(at_ns + us(20), "cudaDeviceSynchronize", SYNC, origin=self.id_for("origin"))
        self.add("alloc", kind=DEVICE, address=at_ns, bytes=64, context=self.context,
                 call=self.call(at_ns + us(100), "cudaMalloc", ALLOC, origin=self.id_for("origin")))
        plan = self.define("plan", nodes=1)
        self.define("node", plan=plan, kernel=kernel, stack=self.id_for("python"),
                    origin=self.id_for("origin"))
        self.work(self.call(at_ns + us(200), "cudaGraphLaunch", GRAPH,
                            origin=self.id_for("origin")), "graph", at_ns + us(300), plan=plan)


class DamagedOrigins(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.traces = [Tangle(seed).write(self.directory / f"{seed}.gtrace", us(100_001), False)
                       for seed in range(8)]

    def test_no_launch_or_wait_is_lost(self):
        def total(report, column):
            result = harness.run([GTRACE, "stats", "-r", report, "-f", "csv", *self.traces])
            return sum(int(row[column]) for row in harness.parse_csv(result.stdout))

        launches = total("cuda_gpu_kern_sum", "Instances")
        self.assertEqual(launches, 8 * 99 * 2)
        self.assertEqual([total("lines", "Launches"), total("operators", "Launches"),
                          total("syncs", "Count")], [launches, launches, 8 * 99])

    def test_reports_findings_and_post_mortems_stay_text(self):
        for words in ["stats", "-r", REPORTS], ["stats"], ["analyze"]:
            result = harness.run([GTRACE, *words, *self.traces])
            self.assertNotRegex(result.stdout + result.stderr, "[\0\u202e]")
        result = harness.run([GTRACE, "analyze", "-f", "json", *self.traces])
        self.assertIn("api-error", [item["id"] for item in json.loads(result.stdout)["findings"]])

    def test_every_export_is_written(self):
        for extension in "sqlite", "json", "pftrace", "folded", "html":
            path = self.directory / f"out.{extension}"
            harness.run([GTRACE, "export", "-o", path, *self.traces])
            self.assertTrue(path.stat().st_size)
