"""Each of lint's checks of the architecture passes what is sound, and names a planted violation."""

import os
import shlex
import shutil
import sys

import harness

LINT = harness.ROOT / "tests/lint"


class Includes(harness.TestCase):
    """On a copy of the real table, with one empty header in each of the real folders."""

    def setUp(self):
        super().setUp()
        self.table = self.directory / "docs/architecture.md"
        self.table.parent.mkdir()
        shutil.copy(harness.ROOT / "docs/architecture.md", self.table)
        for top in ("formats", "preload", "tools"):
            for source in (harness.ROOT / top).rglob("*.c"):
                self.plant(source.relative_to(harness.ROOT).with_name("any.h"), "")
        self.plant("tests/any.h", "")

    def plant(self, name, text):
        (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
        (self.directory / name).write_text(text)

    def violations(self, status):
        return harness.run([sys.executable, LINT / "includes.py", self.directory],
                           status=status).stdout.splitlines()[:-1]

    def test_includes_that_go_the_right_way_pass(self):
        self.plant("tools/cmd/a.c", '#include "tools/base/any.h"\n#include "formats/util/any.h"\n')
        self.plant("preload/cuda/a.c", '#include <cuda.h>\n#include "preload/base/any.h"\n')
        self.plant("preload/hip/a.c", '#include <hip/hip_runtime_api.h>\n#include "any.h"\n')
        self.assertEqual(self.violations(0), [])

    def test_includes_that_go_the_wrong_way_fail(self):
        for folder, other in (("preload/base", "tools/base"), ("tools/cmd", "preload/base"),
                              ("preload/cuda", "preload/hip"), ("preload/hip", "preload/cuda"),
                              ("preload/base", "preload/hook"), ("preload/hook", "preload/cuda"),
                              ("formats/trace", "formats/counters"),
                              ("formats/counters", "tools/base"),
                              ("preload/output", "formats/read"),
                              ("preload/gpu", "preload/timing/events"),
                              ("tools/report/nsys", "tools/report/nvprof"),
                              ("tools/base", "tools/model"), ("tools/report", "tools/analyze"),
                              ("tools/export", "tools/cmd"), ("tools/model", "tests")):
            with self.subTest(folder=folder, other=other):
                self.plant(f"{folder}/any.h", f'\n#include "{other}/any.h"\n')
                violations = self.violations(1)
                self.plant(f"{folder}/any.h", "")
                self.assertEqual(violations,
                                 [f"{folder}/any.h:2: {folder}/ may not include {other}/any.h"])

    def test_other_spellings_do_not_hide_one(self):
        self.plant("tools/base/a.c", '#include "../cmd/any.h"\n # include <tools/cmd/any.h>\n'
                                     '#include "tools/base/../cmd/any.h"\n#include NAME\n')
        self.assertEqual(self.violations(1), [
            *(f"tools/base/a.c:{line}: tools/base/ may not include tools/cmd/any.h"
              for line in (1, 2, 3)),
            "tools/base/a.c:4: a header that a macro names cannot be checked"])

    def test_a_vendors_header_stays_in_its_folder(self):
        self.plant("preload/cuda/a.c", "#include <hip/hip_runtime_api.h>\n")
        self.plant("preload/hook/a.h", "#include <cudaTypedefs.h>\n")
        self.plant("tools/metrics/a.c", '#include "cuda.h"\n')
        self.assertEqual(self.violations(1), [
            "preload/cuda/a.c:1: only preload/hip/ may include <hip/hip_runtime_api.h>",
            "preload/hook/a.h:1: only preload/cuda/ may include <cudaTypedefs.h>",
            "tools/metrics/a.c:1: only preload/cuda/ may include <cuda.h>"])

    def test_modules_may_not_include_each_other(self):
        for module, other in ("ab", "bc", "cd"):
            self.plant(f"tools/base/{module}.h", "")
            self.plant(f"tools/base/{module}.c", f'#include "{module}.h"\n#include "{other}.h"\n')
        self.assertEqual(self.violations(0), [])
        self.plant("tools/base/c.h", '#include "tools/base/a.h"\n')
        violation, = self.violations(1)
        self.assertRegex(violation, "cycle: tools/base/(a -> .*b -> .*c -> .*a|"
                                    "b -> .*c -> .*a -> .*b|c -> .*a -> .*b -> .*c)$")

    def test_a_new_folder_needs_a_row(self):
        self.plant("tools/utils/a.c", "")
        self.assertEqual(self.violations(1), ["tools/utils/a.c: tools/utils/ has no row"])

    def test_the_table_must_be_true_and_lead_one_way(self):
        self.plant("a/a.c", "")
        self.table.write_text("| `a/` | One | `b/` |\n| `b/` | Two | `a/`, `c/` |\n")
        self.assertEqual([fault.partition(": ")[2] for fault in self.violations(1)], [
            "a/ is in a cycle of folders that include each other", "b/ does not exist",
            "b/ is in a cycle of folders that include each other",
            "b/ names c/, which has no row"])
        self.table.write_text("")
        self.assertEqual(self.violations(1), ["docs/architecture.md: it has no table of folders"])


class Linkage(harness.TestCase):
    HOOKS = ("int puts(const char *); int cuInit(void) { return puts(__func__); }\n"
             "void hipFree(void) {} void roctxMarkA(void) {} void pipe2(void) {}\n")

    def build(self, name, source, *flags):
        harness.run([*shlex.split(os.environ.get("CC", "cc")), "-shared", "-fPIC", "-o", name,
                     "-x", "c", "-", "-x", "none", *flags], stdin=source, cwd=self.directory)

    def violations(self, source, *flags, status=1):
        self.build("a.so", source, *flags)
        result = harness.run([sys.executable, LINT / "linkage.py", "a.so"], cwd=self.directory,
                             status=status)
        return [line.partition(": ")[2] for line in result.stdout.splitlines()]

    def test_hooks_that_need_only_glibc_pass(self):
        self.assertEqual(self.violations(self.HOOKS, status=0), [])

    def test_any_other_export_fails(self):
        names = ("gt_log", "ZSTD_compress", "cplus_demangle_v3", "_Unwind_Backtrace", "unw_step",
                 "cudaMalloc", "cuptiSubscribe", "execute")
        source = "".join(f"void {name}(void) {{}}\n" for name in names)
        source += "int gt_state; __attribute__((weak)) void gt_weak(void) {}"
        self.assertCountEqual(self.violations(self.HOOKS + source), [
            f"it exports {name}, which is no hook" for name in (*names, "gt_state", "gt_weak")])

    def test_a_library_without_hooks_fails(self):
        self.assertEqual(self.violations("void pipe2(void) {}"), ["it exports no vendor's hook"])

    def test_a_hook_with_a_version_fails(self):
        (self.directory / "map").write_text("OURS { global: pipe2; };")
        self.assertIn("it exports pipe2@@OURS, which an import of any other version would skip",
                      self.violations(self.HOOKS, "-Wl,--version-script=map"))

    def test_another_library_fails_whether_it_is_named_or_not(self):
        self.build("libunwind.so.8", "int unw_step(void) { return 0; }")
        source = self.HOOKS + "int unw_step(void); int cuStep(void) { return unw_step(); }"
        imports = "it imports unw_step, which is not glibc's"
        self.assertEqual(self.violations(source), [imports])
        self.assertEqual(self.violations(source, "libunwind.so.8"),
                         [imports, "it needs libunwind.so.8, which is no part of glibc"])
