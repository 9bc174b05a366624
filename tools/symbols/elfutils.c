#include "tools/symbols/elfutils.h"

#include <dlfcn.h>
#include <stdlib.h>

const struct gt_elfutils *gt_elfutils(void) {
    static struct gt_elfutils functions;
    static bool tried, found;
    if (!tried) {
        tried = true;
        /* With this variable set, libdw would ask a debuginfod server about every library that has
         * no debug info. */
        unsetenv("DEBUGINFOD_URLS");
        void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
        found = library != NULL;
#define FIND(name) found = found && (functions.name = dlsym(library, #name));
        GT_ELFUTILS_FUNCTIONS(FIND)
        functions.dwarf_linefunctionname = found ? dlsym(library, "dwarf_linefunctionname") : NULL;
    }
    return found ? &functions : NULL;
}
