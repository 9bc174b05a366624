/* host PLUGIN FUNCTION
 *
 * A C program, linked with no driver, that opens a plugin RTLD_LOCAL and calls a function in it. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    void *plugin = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    void (*function)(void) = plugin ? dlsym(plugin, argv[2]) : NULL;
    if (!function) {
        fprintf(stderr, "host: %s\n", dlerror());
        return 2;
    }
    function();
    return 0;
}
