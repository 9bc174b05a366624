#include "tools/disasm/inlined_names.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/demangle.h"
#include "tools/symbols/elfutils.h"

/* The key has no directory, because nvdisasm and libdw may spell that differently. */
static const char **name_at(struct gt_inlined_names *names, const char *file, unsigned line) {
    gt_builder_clear(&names->key);
    gt_builder_printf(&names->key, "%s:%u", basename(file), line);
    size_t index = gt_names_add(&names->lines, gt_builder_text(&names->key))->index;
    names->names = (const char **)gt_reserve((void *)names->names, &names->capacity, index + 1,
                                             sizeof *names->names);
    return &names->names[index];
}

static void read_table(struct gt_inlined_names *names, const struct gt_elfutils *dw, Dwarf *dwarf,
                       Dwarf_Lines *lines, size_t count, struct gt_idmap *bases) {
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dw->dwarf_onesrcline(lines, i);
        const char *symbol = dw->dwarf_linefunctionname(dwarf, row);
        const char *file = dw->dwarf_linesrc(row, NULL, NULL);
        int line = 0;
        if (!symbol || !file || dw->dwarf_lineno(row, &line) != 0) {
            continue;
        }
        const char *base = gt_idmap_get(bases, (uintptr_t)symbol);
        if (!base) {
            char *demangled = gt_demangle_base(symbol);
            base = gt_names_add(&names->bases, demangled)->text;
            gt_put(bases, (uintptr_t)symbol, (void *)base);
            free(demangled);
        }
        const char **name = name_at(names, file, (unsigned)line);
        *name = !*name || *name == base ? base : "";
    }
}

void gt_inlined_names_read(struct gt_inlined_names *names, int fd) {
    const struct gt_elfutils *dw = gt_elfutils();
    Dwarf *dwarf = dw && dw->dwarf_linefunctionname ? dw->dwarf_begin(fd, DWARF_C_READ) : NULL;
    if (!dwarf) {
        return;
    }
    struct gt_idmap bases = {0}; /* by the address of the mangled name */
    Dwarf_CU *unit = NULL;
    Dwarf_Lines *lines = NULL;
    size_t count = 0;
    for (Dwarf_Off at = 0;
         dw->dwarf_next_lines(dwarf, at, &at, &unit, NULL, NULL, &lines, &count) == 0;) {
        read_table(names, dw, dwarf, lines, count, &bases);
    }
    gt_idmap_clear(&bases, NULL);
    dw->dwarf_end(dwarf);
}

const char *gt_inlined_name_at(struct gt_inlined_names *names, const char *file, unsigned line) {
    const char *name = *name_at(names, file, line);
    return name ? name : "";
}

void gt_inlined_names_free(struct gt_inlined_names *names) {
    gt_names_free(&names->lines);
    gt_names_free(&names->bases);
    free((void *)names->names);
    gt_builder_free(&names->key);
}
