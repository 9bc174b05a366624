/* Disassembles functions of a cubin or an AMD code object in memory, with the vendor's own program:
 * nvdisasm or llvm-objdump. */
#ifndef GT_TOOLS_DISASM_DISASSEMBLE_H
#define GT_TOOLS_DISASM_DISASSEMBLE_H

#include "tools/base/bytes.h"
#include "tools/base/error.h"
#include "tools/disasm/listing.h"

enum gt_disassembler_kind {
    GT_NVDISASM,
    GT_LLVM_OBJDUMP,
    GT_DISASSEMBLER_KINDS,
};

/* Remembers which programs are installed, and which of them reads each architecture. It starts
 * zeroed. */
struct gt_disassemblers {
    bool has_looked[GT_DISASSEMBLER_KINDS];
    struct gt_names paths[GT_DISASSEMBLER_KINDS];
    struct gt_names archs;
    struct gt_disassembler_choice *choices; /* one for each of `archs` */
    size_t choice_capacity;
};

/* Fills `listing` with the functions that have these mangled names, in that order. A function that
 * the code object lacks has no instructions. `arch`, such as sm_90, is the code's architecture. If
 * no program can read it, the error says what to install. Free the listing even after a failure. */
bool gt_disassemble(struct gt_disassemblers *disassemblers, struct gt_bytes code, const char *arch,
                    const char *const *names, size_t count, struct gt_asm_listing *listing,
                    struct gt_error *error);

void gt_disassemblers_free(struct gt_disassemblers *disassemblers);

#endif
