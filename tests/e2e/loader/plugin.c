/* A plugin that calls dlsym with RTLD_DEFAULT and RTLD_NEXT, whose results depend on the caller.
 * Its checks pass only if glibc still sees the plugin as the caller when gtrace intercepts
 * dlsym. */
#include <dlfcn.h>

#include "tests/e2e/programs/scenario.h"

void look_around(void);

void look_around(void) {
    void *scopes[] = {RTLD_DEFAULT, RTLD_NEXT};
    REQUIRE(dlsym(RTLD_DEFAULT, "look_around") == look_around);
    REQUIRE(!dlsym(RTLD_NEXT, "look_around"));
    use_device(0);
    CUfunction kernel = load_kernel("plugged_in");
    for (size_t i = 0; i < COUNT(scopes); i++) {
        /* The driver is a dependency of this plugin, and is not in the host program's lookup
         * scope. */
        __typeof__(cuLaunchKernel) *found = dlsym(scopes[i], "cuLaunchKernel");
        REQUIRE(found && dlsym(scopes[i], "cuDeviceGet") == cuDeviceGet && !dlerror());
        CHECK(found(kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
        REQUIRE(!dlsym(scopes[i], "cuLaunchGrid") && dlerror());
    }
    launch(kernel, NULL, 1);
    CHECK(cuCtxSynchronize());
}
