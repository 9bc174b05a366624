"""The test runner itself fails when it should. Each test runs pytest on a few planted tests."""

import os
import shlex
import shutil
import sys

import harness

TESTS = harness.ROOT / "tests"
SUBTESTS = """
import harness
class Planted(harness.TestCase):
    def test_subtests(self):
        for number in range(4):
            with self.subTest(number=number):
                if number == 0:
                    self.skipTest("a skip must not hide the failures")
                self.assertEqual(number, 2)
    def test_fine(self):
        with self.subTest("fine"):
            self.assertTrue(self.directory.exists())
"""
SKIPS = """
import unittest, harness, skips
class Planted(harness.TestCase):
    def test_allowed(self):
        self.skipTest(next(iter(skips.ALLOWED)))
    def test_in_a_subtest(self):
        with self.subTest():
            self.skipTest("no tool")
    @unittest.skip("no tool")
    def test_decorated(self):
        pass
class InSetUp(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        raise unittest.SkipTest("no tool")
    def test_it(self):
        pass
"""
CMOCKA = """
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <cmocka.h>
static void fails(void **state) { fail(); }
static void crashes(void **state) { abort(); }
static void exits(void **state) { exit(0); }
static void passes(void **state) {}
int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(fails), cmocka_unit_test(crashes),
                                       cmocka_unit_test(exits), cmocka_unit_test(passes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
"""
SANITIZED = """
import os, re, harness
class Planted(harness.TestCase):
    def test_a_child_reports(self):
        with open(re.search("log_path=(.*)", os.environ["ASAN_OPTIONS"])[1] + ".1", "w") as log:
            log.write("==1==ERROR: AddressSanitizer: heap-use-after-free")
    def test_fine(self):
        pass
    @harness.not_under("asan", because="it is planted")
    def test_left_out(self):
        self.fail()
"""


class Runner(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.tests, self.results = self.directory / "tests", self.directory / "results"
        self.build = self.directory / "build"
        for directory in (self.tests, self.results, self.build / "tests"):
            directory.mkdir(parents=True)
        for name in ("conftest.py", "pytest.ini"):
            shutil.copy(TESTS / name, self.tests)
        (self.tests / "support").symlink_to(TESTS / "support")

    def pytest(self, *options, status, **env):
        return harness.run(
            [sys.executable, "-m", "pytest", f"--junitxml={self.results}/suite.xml",
             "--ignore=support", *options, "."], cwd=self.tests, status=status,
            env={"GT_STRICT": "", "GTRACE_TEST_BUILD": self.build, **env}).stdout

    def totals(self, status):
        return harness.run([sys.executable, TESTS / "support/totals.py", self.results],
                           status=status).stdout.strip().splitlines()

    def compile(self, *words):
        harness.run([*shlex.split(os.environ.get("CC", "cc")), *words])

    def test_a_failing_subtest_fails_its_test(self):
        (self.tests / "test_planted.py").write_text(SUBTESTS)
        for options in ([], ["-p", "no:subtests"], ["--numprocesses=1"]):
            output = self.pytest(*options, status=1)
            self.assertRegex(output, r"(?s)'number': 1.*1 != 2.*'number': 3.*3 != 2")
            self.assertEqual(self.totals(1), ["failed: suite: test_planted.Planted.test_subtests",
                                              "1 passed, 1 failed"])

    def test_only_picks_tests_and_a_run_of_none_fails(self):
        (self.tests / "test_planted.py").write_text(SUBTESTS)
        self.pytest("--only=nonesuch,planted.Planted.test_fine", status=0)
        self.assertEqual(self.totals(0), ["1 passed, 0 failed"])
        (self.results / "unbuilt.failed").touch()
        self.assertEqual(self.totals(1)[-1], "1 passed, 1 failed")
        (self.results / "unbuilt.failed").unlink()
        self.pytest("--only=nonesuch", status=5)
        self.assertEqual(self.totals(1), ["No test ran.", "0 passed, 0 failed"])

    def test_in_ci_a_skip_fails_unless_it_is_listed(self):
        (self.tests / "test_planted.py").write_text(SKIPS)
        self.pytest(status=0)
        self.assertEqual(self.totals(1), ["No test ran.", "0 passed, 0 failed, 4 skipped"])
        self.pytest("--numprocesses=1", status=1, GT_STRICT=1)
        self.assertEqual(self.totals(1)[-1], "0 passed, 3 failed, 1 skipped")
        (self.tests / "test_planted.py").write_text("import unittest\nraise unittest.SkipTest('x')")
        self.assertIn("CI allows only", self.pytest(status=2, GT_STRICT=1))

    def test_a_cmocka_case_that_fails_crashes_or_exits(self):
        source = self.tests / "planted_test.c"
        source.write_text(CMOCKA)
        self.compile(source, TESTS / "support/cmocka_cases.c", "-lcmocka",
                     "-Wl,--wrap=_cmocka_run_group_tests", "-o", self.build / "tests/planted_test")
        self.pytest(status=1)
        self.assertEqual([line.rpartition(".")[2] for line in self.totals(1)],
                         ["fails", "crashes", "exits", "1 passed, 3 failed"])

    def test_a_sanitizers_report_fails_the_test_that_caused_it(self):
        # harness.py tells a sanitizer's build by the runtime that the library needs.
        self.compile("-shared", "-x", "c", os.devnull, "-o", self.build / "libgtrace.so",
                     "-Wl,--no-as-needed", "-lasan")
        (self.tests / "test_planted.py").write_text(SANITIZED)
        self.assertIn("heap-use-after-free", self.pytest(status=1))
        self.assertEqual(self.totals(1),
                         ["failed: suite: test_planted.Planted.test_a_child_reports",
                          "1 passed, 1 failed"])


class OtherSuites(harness.TestCase):
    def test_the_gpu_and_peer_suites_can_be_collected(self):
        for folder in ("gpu", "peers"):
            with self.subTest(folder):
                harness.run([sys.executable, "-m", "pytest", "--collect-only", TESTS / folder],
                            cwd=self.directory,
                            env={"GT_STRICT": "", "GTRACE_TEST_BUILD": harness.BUILD})
