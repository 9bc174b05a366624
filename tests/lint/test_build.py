"""What make prints and rebuilds. The real makefiles are run on a tree of a few tiny sources."""

import re
import shutil

import harness

PAGE = "tools/export/html/page"
PLAIN_FUNCTION = "int {0}(void);\nint {0}(void) {{ return 0; }}\n"
SOURCES = {
    "formats/trace/shared.c": PLAIN_FUNCTION.format("shared"),
    "formats/read/reader.c": PLAIN_FUNCTION.format("reader"),
    "preload/core.c": '#include "preload/core.h"\n' + PLAIN_FUNCTION.format("core"),
    "preload/backends.c": "const char *backends = GT_BACKENDS;\n",
    "preload/hip/hip.c": PLAIN_FUNCTION.format("hip_part"),
    "tools/main.c": '#include <stdio.h>\nint main(void) { return puts(GT_VERSION) < 0; }\n',
    "tools/spare.c": PLAIN_FUNCTION.format("spare"),
}
LIBRARY, TOOL = "build/libgtrace.so", "build/gtrace"
EVERYTHING = {*SOURCES, LIBRARY, TOOL}
# The variables that a developer or CI may have set for the real build.
CLEAN_ENVIRONMENT = [word for name in ("GT_STRICT", "WERROR", "CFLAGS", "CPPFLAGS", "LDFLAGS",
                                       "LTO", "V", "VERSION", "SUDO_USER")
                     for word in ("-u", name)]


class Build(harness.TestCase):
    def setUp(self):
        super().setUp()
        for name, text in {**SOURCES, "preload/core.h": ""}.items():
            (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
            (self.directory / name).write_text(text)
        (self.directory / PAGE).mkdir(parents=True)
        for name in ("Makefile", "preload/exports.map", f"{PAGE}/page.mk"):
            shutil.copy(harness.ROOT / name, self.directory / name)
        (self.directory / "packaging").symlink_to(harness.ROOT / "packaging")

    def make(self, *words, status=0, **env):
        """NEEDS=true leaves out the check for packages, which the tiny sources do not need."""
        env = {"BACKENDS": "cuda hip", "CUDA_INCLUDE": "/nowhere", "LTO": "", **env}
        return harness.run(["env", *CLEAN_ENVIRONMENT, *(f"{key}={env[key]}" for key in env),
                            "make", "NEEDS=/bin/true", *words], cwd=self.directory, status=status)

    def rebuilt(self, *words, **env):
        """The sources that make compiles, and the programs that it links."""
        return set(re.findall(r"(?m)^(?:CC|LD) (\S+)$", self.make(*words, **env).stdout))

    def assert_change_rebuilds(self, assignment, expected):
        self.make()
        self.assertEqual(self.rebuilt(assignment), expected)
        self.assertEqual(self.rebuilt(assignment), set())

    def symbols(self, program):
        return harness.run(["nm", program], cwd=self.directory).stdout.split()

    def test_one_line_a_file_and_then_nothing_to_do(self):
        self.assertCountEqual(self.make(LIBRARY, TOOL).stdout.splitlines(),
                              [*(f"CC {name}" for name in SOURCES), f"LD {LIBRARY}", f"LD {TOOL}"])
        self.make("--question", LIBRARY, TOOL)

    def test_v_shows_the_commands_and_s_shows_nothing(self):
        self.assertRegex(self.make("V=1", TOOL).stdout, r"(?m)^\S+ .*-c tools/main\.c -o ")
        self.assertEqual(self.make("-s", LIBRARY).stdout, "")

    def test_compiler_flags_rebuild_everything(self):
        self.assert_change_rebuilds("""CPPFLAGS=-DTEXT='"a, $$b #c"'""", EVERYTHING)
        self.assertEqual(self.rebuilt(), EVERYTHING)
        self.assertEqual(self.rebuilt(CFLAGS="-O1"), EVERYTHING)

    def test_another_compiler_under_the_same_name_rebuilds_everything(self):
        compiler = self.directory / "compiler"
        for version in (1, 2):
            compiler.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo {version} || cc "$@"\n')
            compiler.chmod(0o755)
            self.assertEqual(self.rebuilt(CC=compiler), EVERYTHING)

    def test_linker_flags_only_link(self):
        self.assert_change_rebuilds("LDFLAGS=-Wl,-O1", {LIBRARY, TOOL})

    def test_lto_rebuilds_only_the_library(self):
        self.assert_change_rebuilds(
            "LTO=-fno-lto", {LIBRARY, *(name for name in SOURCES if name.startswith("preload/"))})

    def test_the_version_rebuilds_only_the_files_that_use_it(self):
        self.assert_change_rebuilds("VERSION=9.9", {"tools/main.c", TOOL})
        self.assertEqual(harness.run([self.directory / TOOL]).stdout, "9.9\n")

    def test_leaving_a_back_end_out(self):
        self.assert_change_rebuilds("BACKENDS=cuda", {"preload/backends.c", LIBRARY})
        self.assertNotIn("hip_part", self.symbols(LIBRARY))

    def test_a_changed_header_and_a_removed_source(self):
        self.make()
        (self.directory / "tools/spare.c").unlink()
        self.assertEqual(self.rebuilt(), {TOOL})
        self.assertNotIn("spare", self.symbols(TOOL))
        self.assertEqual(self.rebuilt("--what-if=preload/core.h"), {"preload/core.c", LIBRARY})

    def test_only_the_tool_links_the_reader(self):
        self.make()
        self.assertEqual([("shared" in names, "reader" in names)
                          for names in map(self.symbols, (LIBRARY, TOOL))],
                         [(True, False), (True, True)])

    def test_a_warning_is_an_error_only_in_ci(self):
        (self.directory / "tools/spare.c").write_text("static int unused;\n")
        self.assertIn("warning", self.make(TOOL).stderr)
        self.assertIn("error", self.make(TOOL, GT_STRICT=1, status=2).stderr)

    def test_sudo_make_install_keeps_the_variables_of_the_build(self):
        self.make("BACKENDS=cuda", "HIP_INCLUDE=/unusual", "CFLAGS=-O1", "VERSION=9.9", GT_STRICT=1)
        install = ["install", f"DESTDIR={self.directory}/staged", "--dry-run"]
        self.assertEqual(self.make(*install, SUDO_USER="someone").stdout,
                         "packaging/install.sh install build\n")
        plan = self.make(*install, "CFLAGS=-O3", SUDO_USER="someone").stdout
        self.assertRegex(plan, "-isystem /unusual.* -O3 .*-c preload/core.c")
        self.assertNotIn("preload/hip/", plan)


class Help(harness.TestCase):
    def test_it_lists_real_targets_and_the_main_variables(self):
        text = harness.run(["make", "help"], cwd=harness.ROOT).stdout
        targets, variables = text.split("Variables:")
        names = {name for line in re.findall(r"(?m)^  (\S.*?)  ", targets)
                 for name in line.split(", ")}
        self.assertLessEqual({"all", "install", "demo", "test", "test-all", "lint"}, names)
        database = harness.run(["make", "--print-data-base", "help"], cwd=harness.ROOT).stdout
        self.assertLessEqual(names, set(re.search(r"(?m)^\.PHONY: (.*)", database)[1].split()))
        for name in ("V", "ONLY", "SANITIZERS", "BUILD", "PREFIX"):
            self.assertIn(f"  {name}=", variables)
