#include "tools/launcher/backends.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/base/text.h"

static const char *const cuda_libraries[] = {"libcuda.so.1", NULL};
/*
 * The last entry is a full path because /opt/rocm/lib is often not on the loader's search path.
 * Programs find it through their own RUNPATH, which gtrace does not have.
 */
static const char *const hip_libraries[] = {
    "libamdhip64.so.7",
    "libamdhip64.so.6",
    "libamdhip64.so.5",
    "libamdhip64.so",
    "/opt/rocm/lib/libamdhip64.so",
    NULL,
};

const struct gt_backend gt_backends[] = {
    {"cuda", "CUDA", cuda_libraries},
    {"hip", "HIP", hip_libraries},
    {0},
};

bool gt_backend_built(const struct gt_backend *backend) {
    return strstr(GT_BACKENDS, backend->name) != NULL;
}

void gt_backend_note_missing(const struct gt_backend *backend) {
    gt_note("this build has no %s back end, so it sees no %s call; install %s's headers and "
            "build gtrace again",
            backend->title, backend->title, backend->title);
}

/*
 * Returns whether any back end's library can be loaded. It calls dlopen rather than looking for the
 * file, because only the loader knows its whole search path.
 */
static bool any_loads(void) {
    for (const struct gt_backend *backend = gt_backends; backend->name; backend++) {
        for (const char *const *library = backend->libraries; *library; library++) {
            if (dlopen(*library, RTLD_LAZY | RTLD_LOCAL)) {
                return true;
            }
        }
    }
    return false;
}

bool gt_backend_any_installed(void) {
    /*
     * /dev/kfd is AMD's kernel driver. It is enough without a HIP library, because a program may
     * bring its own, as PyTorch does.
     */
    if (access("/dev/kfd", F_OK) == 0) {
        return true;
    }
    /*
     * Load the libraries in a child, so that their constructors and destructors cannot change
     * gtrace's exit status.
     */
    pid_t pid = fork();
    if (pid == 0) {
        _exit(any_loads() ? 0 : 1);
    }
    int status = 0;
    return pid < 0 || waitpid(pid, &status, 0) != pid || !WIFEXITED(status) ||
           WEXITSTATUS(status) == 0;
}
