"""A hook, a report and a rule each take what docs/architecture.md says, and nothing more.

Each test makes the addition in a copy of the tree, runs make there, and uses the result.
"""

import json
import os
import shutil

import harness

HOOK_ROW = """
GT_CU_HOOK(DeviceGet, , 2000, OTHER, NULL, (CUdevice *out, int ordinal), (out, ordinal),
    NOTHING, NOTHING)
"""

REPORT_FILE = """
#include "tools/report/tally.h"

static void add_call(void *tally, const struct gt_call *call) {
    if (call->function->kind == GT_CALL_ALLOC) {
        gt_tally_call_time(tally, call);
    }
}

static void print(void *tally, struct gt_table *table) {
    gt_tally_print_times(tally, table, "Count", "Name");
}

const struct gt_report gt_trial_sum = {
    .name = "trial_sum",
    .title = "Allocation Summary",
    .row = "function that allocates",
    .create = gt_tally_create,
    .call = add_call,
    .end_trace = gt_tally_end_trace,
    .print = print,
    .destroy = gt_tally_destroy,
};
"""

RULE_FILE = """
#include "tools/analyze/rule.h"

static const struct gt_rule rule;

const struct gt_finding_kind gt_trial = {
    .id = "trial",
    .rule = &rule,
    .cost = GT_COSTS_NO_TIME,
    .remedy = "Allocate less often.",
};

static void add_call(void *state, struct gt_subject *subject, const struct gt_call *call) {
    struct gt_finding *finding = state;
    if (call->function->kind == GT_CALL_ALLOC) {
        finding->kind = &gt_trial;
        finding->site = gt_sites_find(subject->sites, call->place, NULL);
        finding->count++;
    }
}

static void finish(void *state, struct gt_subject *subject) {
    const struct gt_finding *finding = state;
    if (finding->count) {
        gt_report_finding(subject, *finding, 0, "It allocates.");
    }
}

static const struct gt_rule rule = {sizeof(struct gt_finding), .call = add_call, .finish = finish};
"""

EXAMPLE = harness.ROOT / "examples/matrixMul.gtrace"  # it calls cudaMalloc three times


class OnePlace(harness.TestCase):
    def setUp(self):
        """The copy has no tests/ or examples/, so these tests also show that the product builds
        without them. The copied files keep their times, so make reuses the tool's objects."""
        super().setUp()
        self.tree = self.directory / "tree"
        for name in ("preload", "tools"):
            shutil.copytree(harness.ROOT / name, self.tree / name)
        for name in ("Makefile", "formats", "packaging"):
            (self.tree / name).symlink_to(harness.ROOT / name)
        for name in ("obj/formats", "obj/tools", "page"):
            shutil.copytree(harness.BUILD / name, self.tree / "build" / name)

    def add_row(self, name, start_of_table, row):
        text = (self.tree / name).read_text()
        self.assertEqual(text.count(start_of_table), 1)
        (self.tree / name).write_text(text.replace(start_of_table, f"{start_of_table} {row}"))

    def make(self, name):
        """Compiles without optimisation, which builds the library in less time than LTO takes to
        link it. The copied objects had other flags, so the settings are backdated to keep them."""
        headers = harness.run(["packaging/setup/cuda-include.sh"], cwd=harness.ROOT).stdout.strip()
        (self.tree / "cuda").symlink_to(harness.ROOT / headers)
        make = ["make", "-j2", "BUILD=build", "BACKENDS=cuda", "NVCC=", "LTO=",
                f"CUDA_INCLUDE={headers if headers == '/usr/include' else 'cuda'}",
                "CFLAGS=-O0 -U_FORTIFY_SOURCE"]
        harness.run([*make, "build/deps-checked", "build/settings/LIBRARY_CFLAGS"], cwd=self.tree)
        for setting in self.tree.glob("build/settings/*"):
            os.utime(setting, (1, 1))
        harness.run([*make, f"build/{name}"], cwd=self.tree, timeout_s=600)
        return self.tree / "build" / name

    def calls_seen_by(self, library, name):
        trace = self.directory / f"{name}.gtrace"
        harness.run([harness.BUILD / "examples/driverAdd"],
                    env={**harness.SIMULATOR, "LD_PRELOAD": library, "GTRACE_OUTPUT": trace})
        return harness.api_counts(trace)

    def test_a_hook_is_one_row(self):
        before = self.calls_seen_by(harness.LIBRARY, "before")
        self.assertNotIn("cuDeviceGet", before)
        self.add_row("preload/cuda/hooks/context.c", "/* clang-format off */", HOOK_ROW)
        self.assertEqual(self.calls_seen_by(self.make("libgtrace.so"), "after"),
                         {**before, "cuDeviceGet": 1})

    def test_a_report_is_one_file_and_one_row(self):
        (self.tree / "tools/report/gtrace/trial_sum.c").write_text(REPORT_FILE)
        self.add_row("tools/report/report.c", "#define REPORTS(X)", "X(gt_trial_sum)")
        gtrace = self.make("gtrace")
        rows = harness.parse_csv(
            harness.run([gtrace, "stats", "-r", "trial_sum", "-f", "csv", EXAMPLE]).stdout)
        self.assertEqual([(row["Name"], row["Count"]) for row in rows], [("cudaMalloc", "3")])
        self.assertIn("trial_sum", harness.run([gtrace, "stats", "--help-reports"]).stdout)

    def test_a_rule_is_one_file_and_one_row(self):
        (self.tree / "tools/analyze/rules/trial.c").write_text(RULE_FILE)
        self.add_row("tools/analyze/finding.c", "#define FINDING_KINDS(X)", "X(gt_trial)")
        gtrace = self.make("gtrace")
        analysis = json.loads(harness.run([gtrace, "analyze", "-f", "json", EXAMPLE]).stdout)
        self.assertEqual([(finding["count"], finding["remedy"]) for finding in analysis["findings"]
                          if finding["id"] == "trial"], [(3, "Allocate less often.")])
        self.assertIn(" trial ", harness.run([gtrace, "analyze", "--help"]).stdout)
