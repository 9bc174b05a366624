/* Turns on aarch64's branch target identification (BTI) for libgtrace.so's code, as the loader does
 * on a system that was built for BTI, and then calls dlsym. With an argument, it instead jumps to
 * dlsym's second instruction, which is no valid branch target and must fault. */
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include "tests/e2e/programs/scenario.h"

enum {
    GUARDED = 0x10, /* PROT_BTI, which only aarch64's headers have */
    INSTRUCTION_BYTES = 4,
};

static int guard(struct dl_phdr_info *object, size_t size, void *unused) {
    uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
    bool is_ours = strstr(object->dlpi_name, "libgtrace.so");
    (void)size;
    (void)unused;
    for (unsigned i = 0; is_ours && i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *part = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && (part->p_flags & PF_X)) {
            CHECK(mprotect((void *)(start - start % page_bytes), start % page_bytes + part->p_memsz,
                           PROT_READ | PROT_EXEC | GUARDED));
        }
    }
    return is_ours;
}

int main(int argc, char **argv) {
    __typeof__(&dlsym) volatile entry =
        (void *)((char *)dlsym + (argc > 1 ? INSTRUCTION_BYTES : 0));
    (void)argv;
    REQUIRE(dl_iterate_phdr(guard, NULL));
    REQUIRE(entry(RTLD_DEFAULT, "getpid") == getpid);
    REQUIRE(!entry(RTLD_DEFAULT, "cuInit"));
    /* Skip libgtrace.so's destructors. They are entered through the system's start files, which may
     * lack BTI's landing pads. */
    _exit(0);
}
