"""`gtrace inspect --asm` and `--diff`, compared with the compilers' own listings."""

import json
import os
import re
import shutil
import signal
import subprocess

import binaries
import harness
import kernel_corpus as corpus
import listings
from inspecting import cells
from listings import KERNELS, needs_nvdisasm, needs_objdump


class Listing(harness.TestCase):
    def inspect(self, *words, status=0, cwd=None, **env):
        return harness.run([harness.GTRACE, "inspect", *words], status=status,
                           cwd=cwd or self.directory, env={"PATH": listings.PATH, **env})

    def rows(self, *words, **options):
        return harness.parse_csv(self.inspect("--asm", "-f", "csv", *words, **options).stdout)

    def functions(self, *words, **options):
        found = {}
        for row in self.rows(*words, **options):
            found.setdefault((row["Arch"], row["Mangled Name"]), []).append(row)
        return found

    def check_inlining(self, rows):
        chains = {(row["Inlined Function"], row["Line"], row["Source"],
                   row["Inlined At"].replace("./", "")) for row in rows if row["Inlined At"]}
        self.assertEqual(chains, {
            ("square", "2", "return x * x + 1;", "ratio.h:5 (ratio) < kernels.cu:5"),
            ("ratio", "5", "return square(x) / square(x + 3);", "kernels.cu:5")})

    def check_other_build(self, directory, old, new):
        rows = self.rows("--diff", old, new, cwd=directory)
        self.assertEqual({(row["Name"].partition("(")[0], row["Change"]) for row in rows},
                         {("loops", "identical"), ("calls", "identical"), ("added", "unpaired"),
                          ("void picks<double>", "removed"), ("void picks<double>", "added")})
        removed, added = [row for row in rows if row["Instruction"]]
        self.assertEqual(cells([removed, added], "File", "Line"), [(old, "10"), (new, "10")])
        self.assertEqual(re.sub(r"\b(0x)?3\b", r"\g<1>9", removed["Instruction"]),
                         added["Instruction"])


def text_of(row):
    return (f"@{row['Predicate']} " if row["Predicate"] else "") + row["Instruction"]


def places_of(row):
    places = [f"{row['Source File']}:{row['Line']}"] if row["Line"] else []
    return [place.replace("./", "") for place in places + re.findall(r"\S+:\d+", row["Inlined At"])]


@needs_nvdisasm
class Nvidia(Listing):
    def test_instructions_are_cuobjdump_s(self):
        path = listings.cuda() / "all.fatbin"
        found, expected = self.functions(path), listings.cuobjdump_listing(path)
        self.assertEqual(set(found), {(sm, name) for sm in listings.SM_TARGETS for name in KERNELS})
        for key, rows in found.items():
            # cuobjdump gives a function's offset, where nvdisasm gives its name.
            starts = {row["Subroutine"].partition("(")[0] or key[1]: row["Offset"]
                      for row in reversed(rows)}
            texts = [re.sub(r"`\((.*)\)", lambda name: next(
                start for function, start in starts.items()
                if function in name[1].rpartition("$")[2]), text_of(row)) for row in rows]
            self.assertEqual(list(zip([int(row["Offset"], 16) for row in rows], texts)),
                             expected[key], key)

    def test_lines_are_nvdisasm_s(self):
        for name in ["kernels.cubin", "debug.cubin"]:
            found = self.functions(name, cwd=listings.cuda())
            expected = listings.nvdisasm_lines(listings.cuda() / name)
            self.assertEqual({kernel for _, kernel in found}, KERNELS)
            for (_, kernel), rows in found.items():
                self.assertTrue(rows[0]["Line"])
                self.assertEqual([places_of(row) for row in rows],
                                 [[place.replace("./", "") for place in places]
                                  for places in expected[kernel]], (name, kernel))

    def test_inlined_functions_and_subroutines(self):
        rows = self.rows("kernels.cubin", cwd=listings.cuda())
        self.check_inlining(rows)
        called = [row for row in rows if row["Subroutine"]]
        self.assertEqual(set(cells(called, "Subroutine", "Line")),
                         {("callee(float)", "2"), ("__cuda_sm3x_div_rn_noftz_f32_slowpath", "")})

    def test_text_follows_the_resources(self):
        result = self.inspect("--asm", "-k", "loops", "kernels.cubin", cwd=listings.cuda())
        self.assertRegex(result.stdout.replace("./", ""),
                         r"spill loads\n    kernels.cu:3  __global__ void loops.*\n {8}0000  LDC ")
        self.assertRegex(result.stdout.replace("./", ""),
                         r"\n    ratio.h:2  return x \* x \+ 1;\n"
                         r"    \(square, inlined at ratio.h:5 \(ratio\) < kernels.cu:5\)\n"
                         r" {8}\w{4}  FFMA ")
        self.assertNotIn("calls", result.stdout)
        self.assertEqual(result.stderr, "")

    def test_each_kind_of_file(self):
        words = ["--arch", "sm_80", "-k", "first"]
        names = ["first.cubin", "stripped", "archive.a", "speed.fatbin"]
        (self.directory / "a.whl").write_bytes(
            binaries.wheel({"a.so": (corpus.cuda_files() / "library.so").read_bytes()}))
        result = self.inspect("--asm", "-f", "json", *words, "a.whl",
                              *(corpus.cuda_files() / name for name in names))
        found = {}
        for row in json.loads(result.stdout):
            found.setdefault(row["File"], []).append(text_of(row))
        [expected] = listings.cuobjdump_listing(corpus.cuda_files() / "first.cubin").values()
        self.assertEqual(list(found.values()), 5 * [[text for _, text in expected]])
        self.assertIn("for source lines, build with -lineinfo", result.stderr)

    def test_another_build(self):
        self.check_other_build(listings.cuda(), "kernels.cubin", "edited.cubin")

    def test_a_variant_is_a_target_of_its_own(self):
        result = self.inspect("--diff", "--arch", "sm_90,sm_90a", "-k", "loops", "specific.cubin",
                              "kernels.cubin", cwd=listings.cuda())
        self.assertRegex(result.stdout, r"^loops\(float\*, int\)\n"
                                        r"--- kernels.cubin, code object 1, sm_90\n"
                                        r"\+\+\+ specific.cubin, code object 1, sm_90a\n"
                                        r"    identical code, \d+ instructions\n$")

    def test_what_a_diff_leaves_out_is_the_same_on_both_sides(self):
        words = ["--arch", "sm_80,sm_90", "-k", "picks", listings.cuda() / "all.fatbin"]
        changes = self.rows("--diff", *words)
        self.assertEqual(set(cells(changes, "Change", "Arch")),
                         {("removed", "sm_80"), ("added", "sm_90")})
        changed = set(cells(changes, "Arch", "Offset"))
        first, second = [[re.sub(r"(BRA|BSSY).*", r"\1", text_of(row)) for row in rows
                          if (row["Arch"], row["Offset"]) not in changed and text_of(row) != "NOP"]
                         for rows in self.functions(*words).values()]
        self.assertIn("EXIT", first)
        self.assertEqual(first, second)


@corpus.needs_nvcc
class Ptx(Listing):
    def test_statements_and_lines_need_no_disassembler(self):
        rows = self.rows("-k", "loops", "kernels.ptx", cwd=listings.cuda(), PATH="/none",
                         CUDA_HOME="/none")
        body = re.search(r"(?s)\.entry _Z5loops.*?\{(.*?)\n\}",
                         (listings.cuda() / "kernels.ptx").read_text())[1]
        self.assertEqual([text_of(row) for row in rows],
                         [" ".join(line.split()) for line in body.splitlines()
                          if line.strip() and ".loc" not in line])
        self.assertEqual({tuple(places_of(row)) for row in rows if "fma." in row["Instruction"]},
                         {("ratio.h:2", "ratio.h:5", "kernels.cu:5")})


class SourceText(Listing):
    def listed(self):
        (self.directory / "k.ptx").write_text('.version 8.0\n.target sm_80\n.entry k() {\n'
                                              '.loc 1 1 1\nnop;\n.loc 1 9 1\nret;\n}\n'
                                              '.file 1 "my k.cu"\n')
        os.utime(self.directory / "k.ptx", (2000, 2000))
        return self.inspect("--asm", "k.ptx")

    def test_a_file_as_an_editor_saves_it(self):
        (self.directory / "my k.cu").write_bytes(b"\xef\xbb\xbf\ta\t= '\x1b[2J\xff';\r\n")
        os.utime(self.directory / "my k.cu", (1000, 1000))
        result = self.listed()
        self.assertEqual(result.stdout.splitlines()[-4:],
                         [r"    my k.cu:1  a = '\x1b[2J\xff';", "        nop;", "    my k.cu:9",
                          "        ret;"])
        self.assertEqual(result.stderr, "")

    def test_a_file_that_was_edited_since(self):
        (self.directory / "my k.cu").write_text("x")
        self.assertIn("my k.cu is newer than the binary", self.listed().stderr)

    def test_a_pipe_is_not_read(self):
        os.mkfifo(self.directory / "my k.cu")
        self.assertIn("    my k.cu:1\n", self.listed().stdout)


@needs_objdump
class Amd(Listing):
    def test_instructions_and_lines_are_clang_s(self):
        found = self.functions(*(f"{target}.hsaco" for target in listings.GFX_TARGETS),
                               cwd=listings.amd())
        self.assertEqual(set(found),
                         {(target, name) for target in listings.GFX_TARGETS for name in KERNELS})
        for (target, name), rows in found.items():
            expected = listings.clang_listing(listings.amd() / f"{target}.s")[name]
            # The assembler fills the space before an aligned loop.
            for index, (text, *_) in enumerate(expected):
                while rows[index]["Instruction"] == "s_nop 0" != text:
                    del rows[index]
            self.assertEqual(len(rows), len(expected), (target, name))
            for row, (text, branch, place) in zip(rows, expected):
                last = text.split()[-1]
                if branch is not None:
                    text = text.replace(last, rows[branch]["Offset"])
                elif "@rel32" in last:  # the linker fills this in
                    text = text.replace(last, row["Instruction"].split()[-1])
                elif row["Instruction"].endswith(", null") and last == "0x0":  # the same encoding
                    text = text.removesuffix(last) + "null"
                self.assertEqual((row["Instruction"], places_of(row)[0]), (text, place),
                                 (target, name))

    def test_inlined_functions(self):
        self.check_inlining(self.rows("gfx906.hsaco", cwd=listings.amd()))

    @corpus.needs_hip
    def test_each_kind_of_file(self):
        names = ["plain.o", "compressed.o", "compressed.bundle", "library.so"]
        result = self.inspect("--diff", "--arch", "gfx906,gfx908", *names, cwd=corpus.hip_files())
        self.assertEqual(re.findall(r"--- (\S+), .*gfx906\n\+\+\+ \1, .*gfx908\n    identical code",
                                    result.stdout), [*names, "library.so"])
        self.assertIn("build with -gline-tables-only", result.stderr)

    def test_another_build(self):
        self.check_other_build(listings.amd(), "gfx906.hsaco", "edited.hsaco")

    def diff(self, *sources):
        return self.inspect("--diff", *(listings.assembled(source, self.directory / name).name
                                        for name, source in zip("ab", sources))).stdout

    def test_a_branch_that_only_moves_is_no_difference(self):
        source = "s_branch end\ns_nop 1\n{}end:\ns_nop 2\n{}s_endpgm"
        self.assertEqual(self.diff(source.format("", "s_nop 4\n"), source.format("s_nop 3\n", "")),
                         "kernel\n"
                         "--- a, code object 1, gfx906: 1 of 5 instructions differs\n"
                         "+++ b, code object 1, gfx906: 1 of 5 instructions differs\n"
                         "+       0008  s_nop 3\n"
                         "        ...\n"
                         "-       000c  s_nop 4\n")

    def test_a_branch_to_another_place_is_one(self):
        source = "s_branch {}\nfirst:\ns_nop 1\nsecond:\ns_endpgm"
        text = self.diff(source.format("first"), source.format("second"))
        self.assertEqual(text.splitlines()[3:],
                         ["-       0000  s_branch 0x4", "+       0000  s_branch 0x8"])

    def test_words_that_are_no_instructions(self):
        path = listings.assembled(".long 0xffffffff\ns_endpgm", self.directory / "a")
        result = self.inspect("--asm", path)
        self.assertIn("0004  s_endpgm", result.stdout)
        self.assertIn("could not decode some instructions", result.stderr)

    def test_a_side_without_kernels(self):
        result = self.inspect("--diff", "--arch", "gfx906,gfx90a", listings.amd() / "gfx906.hsaco",
                              status=1)
        self.assertIn("kernels to compare for gfx906, but none for gfx90a", result.stderr)


class Programs(Listing):
    """Stand-ins for the disassemblers show which is run, and how."""

    NVDISASM = r"printf '\t.section\t.text.kernel,\n  /*0000*/  EXIT ;\n'"

    def setUp(self):
        super().setUp()
        (self.directory / "cubin").write_bytes(binaries.cubin())
        (self.directory / "hsaco").write_bytes(binaries.hsaco())
        (self.directory / "tmp").mkdir()
        self.env = {name: str(self.directory / name) for name in [
            "CUDA_HOME", "ROCM_PATH", "CONDA_PREFIX", "VIRTUAL_ENV", "HOME", "PYTHONPATH"]}
        self.env |= {"PATH": f"{self.directory}/my [env]/bin", "TMPDIR": f"{self.directory}/tmp"}

    def install(self, name, script):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def run_on(self, *words, status=0):
        return self.inspect("--asm", *words, status=status, **self.env)

    def test_a_missing_one_is_named_once_and_the_resources_are_still_shown(self):
        result = self.run_on("cubin", "cubin", "hsaco", status=1)
        self.assertEqual(result.stdout.count("40 registers"), 2)
        self.assertEqual(result.stderr.count("nvdisasm is not installed. Install cuda-nvdisasm"), 1)
        self.assertIn("llvm-objdump is not installed. Install llvm", result.stderr)

    def test_where_nvdisasm_is_found(self):
        packages = "lib/python3.12/site-packages"
        for place in ["my [env]/bin", "CUDA_HOME/bin", "CONDA_PREFIX/bin",
                      f"VIRTUAL_ENV/{packages}/triton/backends/nvidia/bin",
                      f"my [env]/{packages}/nvidia/cu13/bin", "PYTHONPATH/nvidia/cu13/bin",
                      f"HOME/.local/{packages}/nvidia/cuda_nvdisasm/bin"]:
            path = self.install(f"{place}/nvdisasm", self.NVDISASM)
            self.assertIn("0000  EXIT\n", self.run_on("cubin").stdout, place)
            path.unlink()

    def test_one_that_is_too_old_is_passed_over_for_the_newest(self):
        self.install("my [env]/bin/llvm-objdump", "echo old >>log; echo unknown gfx >&2; exit 1")
        result = self.run_on(*5 * ["hsaco"], status=1)
        self.assertRegex(result.stderr, r"no llvm-objdump here reads gfx906: .*bin/llvm-objdump "
                                        r"ended with status 1 \(unknown gfx\).* install one as new")
        self.assertEqual((self.directory / "log").read_text().split(), 3 * ["old"])
        (self.directory / "log").unlink()
        for name, number in [("my [env]/bin/llvm-objdump-9", 9),
                             ("my [env]/bin/llvm-objdump-19", 19),
                             ("ROCM_PATH/llvm/bin/llvm-objdump", 6)]:
            self.install(name, r"printf 'Disassembly of section .text:\n"
                               rf"\ts_nop {number} // 000000000000: BF800000\n'")
            self.assertEqual(self.run_on("hsaco", "hsaco").stdout.count(f"s_nop {number}\n"), 2)
        self.assertEqual((self.directory / "log").read_text().split(), 3 * ["old"])

    def test_a_target_that_cuda_13_has_dropped(self):
        (self.directory / "cubin").write_bytes(binaries.cubin(sm=70))
        self.install("CUDA_HOME/bin/nvdisasm", "exit 1")
        self.assertIn("install that of CUDA 12", self.run_on("cubin", status=1).stderr)

    def test_only_what_is_asked_for_is_disassembled(self):
        (self.directory / "fat").write_bytes(binaries.fatbin(
            binaries.entry(binaries.cubin(b"other")), binaries.entry(binaries.cubin()),
            binaries.entry(binaries.cubin(sm=90), sm=90)))
        self.install("CUDA_HOME/bin/nvdisasm", f'echo "$@" >>log; {self.NVDISASM}')
        self.run_on("-k", "kernel", "--arch", "sm_80", "fat")
        [line] = (self.directory / "log").read_text().splitlines()
        self.assertRegex(line, r"--cuda-function-index=\d+$")

    def test_an_interrupt_leaves_no_files(self):
        (self.directory / "a.whl").write_bytes(binaries.wheel({"a.cubin": binaries.cubin()}))
        self.install("CUDA_HOME/bin/nvdisasm", f": >started; exec {shutil.which('sleep')} 600")
        with subprocess.Popen([harness.GTRACE, "inspect", "--asm", "a.whl"], cwd=self.directory,
                              env=harness.environment(self.env), stdout=subprocess.DEVNULL,
                              start_new_session=True,
                              preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
                              ) as tool:
            self.addCleanup(tool.kill)
            harness.wait_until((self.directory / "started").exists, "the disassembler")
            os.killpg(tool.pid, signal.SIGINT)
            self.assertEqual(tool.wait(harness.TIMEOUT_S), -signal.SIGINT)
        self.assertEqual(list((self.directory / "tmp").iterdir()), [])

    def test_a_closed_pipe_ends_the_work(self):
        self.install("CUDA_HOME/bin/nvdisasm", f"echo >>log; {self.NVDISASM}")
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for is_default, status in [(True, -signal.SIGPIPE), (False, 1)]:
            result = subprocess.run([harness.GTRACE, "inspect", "--asm", *5 * ["cubin"]],
                                    cwd=self.directory, env=harness.environment(self.env),
                                    stdout=writer, stderr=subprocess.DEVNULL,
                                    restore_signals=is_default, timeout=harness.TIMEOUT_S)
            self.assertEqual(result.returncode, status)
        self.assertEqual((self.directory / "log").read_text(), "\n\n")
        self.assertEqual(list((self.directory / "tmp").iterdir()), [])

    def test_diff_needs_two_sides(self):
        self.assertIn("--diff needs two architectures",
                      self.run_on("--diff", "--arch", "sm_80", "cubin", status=2).stderr)
