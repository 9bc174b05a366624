"""Call stacks, from the program's line to a report's site. Each test builds its own program."""

import os
import re
import shutil
import unittest

import emulator
import harness
import tracing
from harness import GTRACE

# The tests' programs have no sanitizer, so they link with the plain build's simulator. A
# sanitizer's build is a folder inside the plain one.
DRIVER = (harness.BUILD.parent if harness.SANITIZER else harness.BUILD) / "sim/libcuda.so.1"
# In this program, a comment `// N` is on the line that must be the site of the N-byte allocation.
SOURCE = r"""
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <unistd.h>
extern "C" {
int cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *);
int cuMemAlloc_v2(void **, size_t), cuCtxSynchronize(), cuStreamQuery(void *);
int cuModuleLoadData(void **, const void *), cuModuleGetFunction(void **, void *, const char *);
int cuLaunchKernel(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   void *, void **, void **);
int cuEventCreate(void **, unsigned);
}
#define KEEP asm volatile("")
static void *block, *kernel;
namespace thrust {
template <class T>
__attribute__((noinline)) void make(T size) { cuMemAlloc_v2(&block, size); KEEP; }
}
extern "C" __attribute__((noinline)) void from_pool(size_t size) {
    cuMemAlloc_v2(&block, size); // 5
    KEEP;
}
static inline __attribute__((always_inline)) void inner() {
    cuMemAlloc_v2(&block, 2); // 2
}
__attribute__((noinline)) static int descend(int depth) {
    int result = depth ? descend(depth - 1) : cuMemAlloc_v2(&block, 4); // 4
    KEEP;
    return result;
}
__attribute__((noinline)) void step(int) {
    cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
    KEEP;
}
__attribute__((noinline)) static void simulate(int steps) {
    for (int i = 0; i < steps; i++) {
        step(i);
    }
    KEEP;
}
int main(int argc, char **argv) {
    void *context, *module, *event;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    cuModuleLoadData(&module, "any");
    cuModuleGetFunction(&kernel, module, "_Z4stepi");
    cuMemAlloc_v2(&block, 1); // 1
    inner();
    thrust::make(3); // 3
    descend(500);
    from_pool(5);
    simulate(atoi(argv[1]));
    cuEventCreate(&event, 0);
    cuEventCreate(nullptr, 0); // fails
    cuCtxSynchronize();
    for (int i = 2; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW);
        reinterpret_cast<void (*)()>(dlsym(plugin, "run"))();
        dlclose(plugin);
    }
    printf("%d %d\n", dup(0), dup(0));
}
"""
PLUGIN = """extern "C" int cuMemAlloc_v2(void **, long); %s
extern "C" void run() { void *block; cuMemAlloc_v2(&block, %d); }"""
LINES = {found[1]: number for number, line in enumerate(SOURCE.splitlines(), 1)
         if (found := re.search(r"// (\w+)$", line))}
SITES = {size: f"app.cc:{LINES[str(size)]} ({function})" for size, function in
         enumerate(("main", "inner", "main", "descend", "from_pool"), 1)}


def with_main(body):
    start = SOURCE[:SOURCE.index("    cuMemAlloc_v2(&block, 1);")]
    return start.replace("int main(", """#include <pthread.h>
        #include <sys/wait.h>
        namespace Solver {
        __attribute__((noinline)) void step() {
            cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
            KEEP;
        }}
        int main(""") + body + "cuCtxSynchronize(); }"


class StackCase(tracing.TracedCase):
    def build(self, *flags, compiler=emulator.tool("g++"), name="app", source=SOURCE):
        (self.directory / f"{name}.cc").write_text(source)
        harness.run([compiler, "-O2", f"-fdebug-prefix-map={self.directory}=.", *flags,
                     f"{name}.cc", "-o", name, DRIVER, "-ldl",
                     "-Wl,--allow-shlib-undefined"], cwd=self.directory)
        return self.directory / name

    def sites(self, trace, **options):
        """Each allocation's site, keyed by its size. The report's notes go to `self.notes`."""
        result = harness.run([GTRACE, "stats", "-r", "memory", "-f", "csv:mem=B", trace.path],
                             **options)
        self.notes = result.stderr
        return {int(row["Allocated (B)"]): row["Site"] for row in harness.parse_csv(result.stdout)
                if row["Site"] != "all"}

    def without(self, library):
        """Returns environment variables with which the library cannot be loaded."""
        (self.directory / "hidden").mkdir()
        (self.directory / "hidden" / library).touch()
        return {"LD_LIBRARY_PATH": f"{self.directory}/hidden:{harness.BUILD}/sim"}


class Lines(StackCase):
    def test_through_inlined_frames_layers_and_deep_stacks(self):
        self.assertEqual(self.sites(self.trace(self.build("-g"), 1)), SITES)
        self.assertNotIn("build it", self.notes)

    @emulator.skip("stat of /proc/self/exe describes qemu")
    def test_a_program_at_a_fixed_address_and_without_a_build_id(self):
        trace = self.trace(self.build("-g", "-no-pie", "-Wl,--build-id=none"), 1)
        self.assertEqual(self.sites(trace), SITES)
        os.utime(self.directory / "app", (1, 1))
        self.assertNotIn(":", "".join(self.sites(trace).values()))

    @unittest.skipUnless(shutil.which("clang++"), "there is no clang++")
    def test_clangs_debugging_information(self):
        target = harness.run([emulator.tool("g++"), "-dumpmachine"]).stdout.strip()
        program = self.build("-g", f"--target={target}", compiler="clang++")
        self.assertEqual(self.sites(self.trace(program, 1)), SITES)

    def test_split_debugging_information(self):
        trace = self.trace(self.build("-g", "-gsplit-dwarf"), 1)
        self.assertEqual(self.sites(trace, cwd=self.directory), SITES)

    def test_own_code_whose_names_resemble_a_layers(self):
        source = PLUGIN % ('\n#line 1 "include/cuda/own.h"\nnamespace cuda {', 10) + "}"
        plugin = self.build("-g", "-shared", "-fPIC", name="libaccel.so", source=source)
        self.assertEqual(self.sites(self.trace(self.build("-g"), 1, plugin))[10],
                         "include/cuda/own.h:2 (run)")

    def test_a_pause_ends_at_the_line_of_the_launch_after_it(self):
        self.virtual_time = True
        trace = self.trace(self.build("-g", source=with_main("""
            for (int i = 0; i < 100; i++) {
                usleep(2000);
                Solver::step();
                cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
            }""")))
        self.assertRegex(harness.run([GTRACE, "analyze", trace.path]).stdout,
                         r"1. gpu-idle.*\n +Where: .*app.cc:\d+ \(Solver::step\)\n.*GPU call.\n")

    def test_without_libunwind(self):
        trace = self.trace(self.build("-g"), 1, env=self.without("libunwind.so.8"))
        self.assertEqual(self.sites(trace), SITES)

    def test_a_library_that_takes_anothers_address(self):
        plugins = [self.build("-g", "-shared", "-fPIC", name=f"plugin{size}",
                              source=PLUGIN % ("\n" * size, size)) for size in (10, 20)]
        sites = self.sites(self.trace(self.build("-g"), 1, *plugins))
        self.assertEqual((sites[10], sites[20]), ("plugin10.cc:12 (run)", "plugin20.cc:22 (run)"))

    def test_a_size_limit_keeps_the_sites_of_live_memory(self):
        trace = self.trace(self.build("-g"), 400_000,
                           env={"GTRACE_MAX_SIZE": "256K", "GTRACE_TIMING": "off"})
        self.assertTrue(trace.state["first_frame"])
        self.assertEqual(self.sites(trace), SITES)


class NoLines(StackCase):
    def assert_offsets(self, trace, note, **options):
        sites = self.sites(trace, **options)
        self.assertEqual(len(sites), len(SITES))
        for site in sites.values():
            self.assertRegex(site, r"^app\+0x\w+( < 0x\w+)*$")
        self.assertEqual(self.notes.count(note), 1, self.notes)

    def test_without_g_there_are_functions(self):
        sites = self.sites(self.trace(self.build(), 1))
        self.assertEqual([re.sub(r"0x\w+", "", sites[size]) for size in (1, 3, 4)],
                         ["app+ (main)", "app+ (main)", "app+ (descend)"])
        self.assertIn("build it with -g", self.notes)

    def test_a_stripped_program(self):
        trace = self.trace(self.build("-s"), 1)
        self.assert_offsets(trace, "no lines or names")
        self.assertIn("never freed", harness.run([GTRACE, "analyze", trace.path]).stdout)

    def test_a_rebuilt_or_missing_program_and_a_copy_beside_the_trace(self):
        program = self.build("-g")
        trace = self.trace(program, 1)
        harness.run([emulator.tool("objcopy"), "--only-keep-debug", program,
                     self.directory / "kept"])
        self.build("-g", source="\n" + SOURCE)
        self.assert_offsets(trace, "has been rebuilt")
        program.unlink()
        self.assert_offsets(trace, "is missing")
        (self.directory / "kept").rename(self.directory / "app.debug")
        self.assertEqual(self.sites(trace), SITES)

    def test_without_libdw(self):
        if "(RPATH)" in harness.run(["readelf", "--dynamic", GTRACE]).stdout:
            self.skipTest("this build has a libdw of its own, which cannot be hidden")
        self.assert_offsets(self.trace(self.build("-g"), 1), "libdw.so.1 is missing",
                            env=self.without("libdw.so.1"))


class Modes(StackCase):
    def with_stacks(self, mode):
        trace = self.trace(self.directory / "app", 1000, env={"GTRACE_BACKTRACE": mode})
        calls = [call for call in trace.calls.values() if call["name"] != "cuInit"]
        return trace, [call["name"] for call in calls if call["stack"]], len(calls)

    def test_which_calls_have_one(self):
        self.virtual_time = True  # On the real clock, any launch after a pause would get a stack.
        self.build("-g")
        trace, names, _ = self.with_stacks("auto")
        samples = names.count("cuLaunchKernel")
        self.assertTrue(10 <= samples <= 150, samples)
        self.assertEqual(names, ["cuMemAlloc"] * 5 + ["cuLaunchKernel"] * samples +
                         ["cuEventCreate", "cuCtxSynchronize"])
        self.assertLess(len(trace.of_type("frame")), 200)
        trace, names, calls = self.with_stacks("all")
        self.assertEqual(len(names), calls)
        self.assertLess(len(trace.of_type("frame")), 200)
        trace, names, _ = self.with_stacks("none")
        self.assertEqual((names, self.sites(trace)), ([], {15: "unknown"}))
        self.assertIn("some calls have no stacks; --backtrace=all", self.notes)

    def test_wrong_values(self):
        self.assertIn("'some'", harness.run([GTRACE, "record", "-b", "some", "true"],
                                            status=2).stderr)
        self.trace(self.build(), 1, env={"GTRACE_BACKTRACE": "some"})
        self.assertIn("GTRACE_BACKTRACE=some is not", self.result.stderr)

    def test_the_program_keeps_its_descriptors(self):
        program = self.build()
        plain = self.run_plain(program, 1, env={"LD_PRELOAD": tracing.preload()})
        self.trace(program, 1, env={"GTRACE_BACKTRACE": "all"})
        self.assertEqual(self.result.stdout, plain.stdout)

    @harness.not_under("asan", "tsan", because="their own locks do not survive such forks")
    def test_a_child_that_is_forked_meanwhile_can_load_libraries(self):
        self.trace(self.build(source=with_main("""
            pthread_t thread;
            pthread_create(&thread, nullptr, [](void *own) -> void * {
                for (cuCtxSetCurrent(own);;) cuCtxSynchronize();
            }, context);
            for (int i = 0, status; i < 600; i++) {
                if (!fork()) {
                    alarm(100);
                    _exit(!dlopen("libutil.so.1", RTLD_NOW));
                }
                if (wait(&status) < 0 || status) _exit(1);
            }
            _exit(0);""")))

    def test_leaks_and_errors_have_their_lines_and_a_pool_is_not_blamed(self):
        trace = self.trace(self.build("-g"), 1)
        self.assertEqual(re.findall(r"\d\. (\S+)\n +Where: app.cc:(\d+)",
                                    harness.run([GTRACE, "analyze", trace.path]).stdout),
                         [("api-error", str(LINES["fails"])),
                          *(("leak", str(LINES[size])) for size in "4321")])

    def test_folded_stacks_hold_all_the_gpus_time(self):
        self.build("-g")
        command = [GTRACE, "export", "-t", "folded", "-o", "-"]
        trace, _, _ = self.with_stacks("all")
        [total] = harness.report(trace.path, "cuda_gpu_kern_sum")
        self.assertRegex(harness.run([*command, trace.path]).stdout,
                         rf"^_start;.*;main;simulate;step {total['Total Time (ns)']}\n$")
        result = harness.run([*command, self.with_stacks("auto")[0].path])
        self.assertIn("[no stack];step ", result.stdout)
        self.assertIn("--backtrace=all", result.stderr)
