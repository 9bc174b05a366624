#include "formats/counters/cupti.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/settings/settings.h"

enum {
    OLDEST_MAJOR = 12,
    NEWEST_MAJOR = 14,
};

struct attempt {
    struct gt_cupti *cupti;
    struct gt_cupti_search search;
    char too_old[PATH_MAX]; /* the path of the last library that loaded but lacked a function */
};

/* Removes the last component of `path`. Returns false if the path has no slash. */
static bool to_directory(char *path) {
    char *slash = strrchr(path, '/');
    if (slash) {
        *slash = '\0';
    }
    return slash != NULL;
}

/* CUPTI opens its two helper libraries without a directory, which works only if they are on the
 * loader's search path or already loaded. So load them first, from CUPTI's own directory. */
static void load_companions(const struct gt_cupti *cupti) {
    static const char *const names[] = {"libnvperf_host.so", "libnvperf_target.so"};
    char directory[PATH_MAX];
    char path[PATH_MAX + 32];
    Dl_info info;
    if (!dladdr((void *)cupti->host_open, &info) || !realpath(info.dli_fname, directory) ||
        !to_directory(directory)) {
        return;
    }
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        snprintf(path, sizeof path, "%s/%s", directory, names[i]);
        if (!dlopen(path, RTLD_LAZY | RTLD_LOCAL)) {
            dlerror();
        }
    }
}

#define FIND(name, Symbol, parameters, last) \
    has_all_functions &= (found.name = attempt->search.find(handle, "cupti" #Symbol)) != NULL;

static bool try_file(struct attempt *attempt, const char *path, int flags) {
    struct gt_cupti found;
    bool has_all_functions = true;
    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL | flags);
    if (!handle) {
        dlerror();
        return false;
    }
    GT_CUPTI_FUNCTIONS(FIND)
    if (has_all_functions) {
        *attempt->cupti = found;
        load_companions(&found);
    } else {
        snprintf(attempt->too_old, sizeof attempt->too_old, "%s", path);
        dlclose(handle);
    }
    return has_all_functions;
}

/* Tries each major version of CUPTI that the driver allows, newest first, in the directory `root`
 * followed by `below`. If both are empty, the dynamic loader searches its own path. */
static bool try_directory(struct attempt *attempt, const char *root, const char *below, int flags) {
    char path[PATH_MAX + 64];
    unsigned major = attempt->search.driver_major ? attempt->search.driver_major : NEWEST_MAJOR;
    for (; major >= OLDEST_MAJOR; major--) {
        snprintf(path, sizeof path, "%s%slibcupti.so.%u", root, below, major);
        if (try_file(attempt, path, flags)) {
            return true;
        }
    }
    return false;
}

static bool try_toolkit(struct attempt *attempt, const char *root) {
    return root && *root &&
           (try_directory(attempt, root, "/lib64/", 0) ||
            try_directory(attempt, root, "/extras/CUPTI/lib64/", 0) ||
            try_directory(attempt, root, "/lib/", 0));
}

static int find_cuda_library(struct dl_phdr_info *object, size_t size, void *directory) {
    (void)size;
    if (!strstr(object->dlpi_name, "/libcudart.so") && !strstr(object->dlpi_name, "/libnvrtc.so")) {
        return 0;
    }
    snprintf(directory, PATH_MAX, "%s", object->dlpi_name);
    return to_directory(directory);
}

/* Python wheels install CUPTI either beside the CUDA runtime or in the package cuda_cupti. */
static bool try_beside_runtime(struct attempt *attempt) {
    char directory[PATH_MAX];
    return dl_iterate_phdr(find_cuda_library, directory) &&
           (try_directory(attempt, directory, "/", 0) ||
            try_directory(attempt, directory, "/../../cuda_cupti/lib/", 0));
}

/* Searches for CUPTI when the user gave no path. A copy that the program has already loaded is
 * tried first, because two copies in one process interfere with each other. */
static bool try_usual_locations(struct attempt *attempt) {
    return try_directory(attempt, "", "", RTLD_NOLOAD) || try_directory(attempt, "", "", 0) ||
           try_beside_runtime(attempt) || try_toolkit(attempt, secure_getenv("CUDA_HOME")) ||
           try_toolkit(attempt, secure_getenv("CONDA_PREFIX")) ||
           try_toolkit(attempt, "/usr/local/cuda");
}

/* `path` may name the library's directory or the library itself. */
static bool try_path(struct attempt *attempt, const char *path) {
    return try_directory(attempt, path, "/", 0) || try_file(attempt, path, 0);
}

bool gt_cupti_open(struct gt_cupti *cupti, struct gt_cupti_search search,
                   char why[GT_CUPTI_TEXT_BYTES]) {
    static const char remedy[] =
        "install CUPTI 12.6 or later, no newer than the driver (the CUDA "
        "toolkit, conda's cuda-cupti or pip's nvidia-cuda-cupti), and set " GT_ENV_CUPTI
        " to its directory";
    struct attempt attempt = {.cupti = cupti, .search = search};
    bool is_named = search.path && *search.path;
    if (is_named ? try_path(&attempt, search.path) : try_usual_locations(&attempt)) {
        return true;
    }
    if (*attempt.too_old) {
        snprintf(why, GT_CUPTI_TEXT_BYTES, "%.600s has no range profiler; %s", attempt.too_old,
                 remedy);
    } else {
        snprintf(why, GT_CUPTI_TEXT_BYTES, "CUPTI was not found%s%.600s; %s",
                 is_named ? " at " : "", is_named ? search.path : "", remedy);
    }
    return false;
}

static const char *failed_function = "gtrace";

int gt_cupti_note_failure(int result, const char *function) {
    failed_function = result ? function : failed_function;
    return result;
}

const char *gt_cupti_explain(int result, char text[GT_CUPTI_TEXT_BYTES]) {
    static const char in_use[] = "another profiler has the counters; stop ncu, nsys's GPU metrics, "
                                 "the program's own profiler or DCGM (dcgmi profile --pause)";
    /* NOLINTBEGIN(bugprone-suspicious-missing-comma): each message has a designated index */
    static const char *const causes[] = {
        [GT_CUPTI_OUT_OF_MEMORY] = "there is too little memory to replay; use a smaller problem",
        [15] = "CUPTI does not work with this driver; set " GT_ENV_CUPTI " to the directory of one "
               "that is no newer than it",
        [26] = in_use,
        [27] = "this GPU or context does not support it",
        [33] = "this virtual GPU has no counters",
        [35] = "this user may not read the GPU's counters; run as root (in a container, with "
               "--cap-add=SYS_ADMIN), or load the nvidia module with "
               "NVreg_RestrictProfilingToAdminUsers=0",
        [36] = in_use,
        [39] = in_use,
        [40] = "profiling is off for this virtual GPU; ask its host's administrator to allow it",
        [41] = "there are no counters under confidential computing",
        [42] = "this GPU has no counters",
        [43] = "this MIG instance has no counters; use a whole GPU",
        [44] = "there are no counters under SLI; turn it off",
        [45] = "this version of WSL has no counters",
        [GT_CUPTI_BAD_CHIP] = "this CUPTI does not know the GPU; set " GT_ENV_CUPTI " to the "
                              "directory of a newer one",
    };
    /* NOLINTEND(bugprone-suspicious-missing-comma) */
    bool is_known = result > 0 && (size_t)result < sizeof causes / sizeof *causes && causes[result];
    snprintf(text, GT_CUPTI_TEXT_BYTES, "%s (CUPTI's error %d, in %s)",
             is_known
                 ? causes[result]
                 : "CUPTI failed; try fewer metrics, and check that no other profiler runs and "
                   "that this user may read the GPU's counters",
             result, failed_function);
    return text;
}
