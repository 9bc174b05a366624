#include "tools/disasm/installed.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/builder.h"

struct finder {
    struct gt_names *paths;
    struct gt_names files; /* each path with its links resolved, so that no copy is added twice */
};

static int newest_first(const void *first, const void *second) {
    return strverscmp(*(char *const *)second, *(char *const *)first);
}

static void add_program(struct finder *finder, const char *path) {
    struct stat status;
    char *file = realpath(path, NULL);
    size_t known = finder->files.count;
    if (file && stat(file, &status) == 0 && S_ISREG(status.st_mode) && access(file, X_OK) == 0 &&
        gt_names_add(&finder->files, file)->index == known) {
        gt_names_add(finder->paths, path);
    }
    free(file);
}

/* Adds the programs that match `pattern` in any of `directories`, a list like PATH or NULL. */
static void look_in(struct finder *finder, const char *directories, const char *pattern) {
    struct gt_builder whole = {0};
    for (const char *at = directories; at && *(at += strspn(at, ":"));) {
        glob_t found = {0};
        gt_builder_clear(&whole);
        for (; *at && *at != ':'; at++) {
            gt_builder_printf(&whole, "%s%c", strchr("*?[{},\\", *at) ? "\\" : "", *at);
        }
        gt_builder_printf(&whole, "/%s", pattern);
        if (glob(gt_builder_text(&whole), GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0) {
            qsort((void *)found.gl_pathv, found.gl_pathc, sizeof(char *), newest_first);
            for (size_t i = 0; i < found.gl_pathc; i++) {
                add_program(finder, found.gl_pathv[i]);
            }
        }
        globfree(&found);
    }
    gt_builder_free(&whole);
}

static void look_in_pip_packages(struct finder *finder, const char *pattern) {
    static const char *const roots[][2] = {
        {"VIRTUAL_ENV", ""}, {"CONDA_PREFIX", ""}, {"PATH", "../"}, {"HOME", ".local/"}};
    struct gt_builder below = {0};
    look_in(finder, getenv("PYTHONPATH"), pattern);
    for (size_t i = 0; i < sizeof roots / sizeof *roots; i++) {
        gt_builder_clear(&below);
        gt_builder_printf(&below, "%slib{,64}/python3*/{site,dist}-packages/%s", roots[i][1],
                          pattern);
        look_in(finder, getenv(roots[i][0]), gt_builder_text(&below));
    }
    gt_builder_free(&below);
}

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

void gt_find_nvdisasm(struct gt_names *paths) {
    struct finder finder = {.paths = paths};
    const char *toolkit = setting("CUDA_HOME") ? setting("CUDA_HOME") : setting("CUDA_PATH");
    look_in(&finder, getenv("PATH"), "nvdisasm");
    look_in(&finder, toolkit, "bin/nvdisasm");
    look_in(&finder, getenv("CONDA_PREFIX"), "bin/nvdisasm");
    if (!toolkit) {
        look_in(&finder, "/usr/local:/opt", "cuda/bin/nvdisasm");
        look_in(&finder, "/usr/local:/opt", "cuda-*/bin/nvdisasm");
    }
    look_in_pip_packages(&finder,
                         "{nvidia/*,triton/backends/nvidia,triton/third_party/cuda}/bin/nvdisasm");
    gt_names_free(&finder.files);
}

void gt_find_llvm_objdump(struct gt_names *paths) {
    struct finder finder = {.paths = paths};
    const char *rocm = setting("ROCM_PATH");
    look_in(&finder, getenv("PATH"), "llvm-objdump");
    look_in(&finder, rocm, "{,lib/}llvm/bin/llvm-objdump");
    look_in(&finder, getenv("CONDA_PREFIX"), "bin/llvm-objdump{,-[0-9]*}");
    if (!rocm) {
        look_in(&finder, "/opt", "rocm/{,lib/}llvm/bin/llvm-objdump");
        look_in(&finder, "/opt", "rocm-*/{,lib/}llvm/bin/llvm-objdump");
    }
    look_in(&finder, getenv("PATH"), "llvm-objdump-[0-9]*");
    look_in_pip_packages(&finder, "_rocm_sdk_*/lib/llvm/bin/llvm-objdump");
    gt_names_free(&finder.files);
}
