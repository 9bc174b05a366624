/* A program without NCCL, which looks for it as programs with optional support do. */
#include <dlfcn.h>
#include <stdio.h>

extern int ncclGroupStart(void) __attribute__((weak));

static void look_up(void *handle) {
    void *found = dlsym(handle, "ncclAllReduce");
    printf("%d %s\n", found != NULL, dlerror());
}

int main(void) {
    printf("%d\n", ncclGroupStart != NULL);
    look_up(RTLD_DEFAULT);
    look_up(RTLD_NEXT);
    look_up(dlopen(NULL, RTLD_LAZY));
    return 0;
}
