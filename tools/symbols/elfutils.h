/* The functions of elfutils' libdw. The library is opened with dlopen when first needed, so that
 * the tool also runs where it is not installed. */
#ifndef GT_TOOLS_SYMBOLS_ELFUTILS_H
#define GT_TOOLS_SYMBOLS_ELFUTILS_H

#include <elfutils/libdwfl.h>

/* clang-format off */
#define GT_ELFUTILS_FUNCTIONS(X)                                                        \
    X(dwfl_begin) X(dwfl_end) X(dwfl_report_elf) X(dwfl_report_end)                     \
    X(dwfl_standard_find_debuginfo) X(dwfl_module_build_id) X(dwfl_module_getelf)       \
    X(dwfl_module_addrinfo) X(dwfl_module_addrdie) X(dwfl_module_nextcu) X(dwarf_haspc) \
    X(dwarf_child) X(dwarf_siblingof) X(dwarf_tag) X(dwarf_attr) X(dwarf_attr_integrate) \
    X(dwarf_formstring) X(dwarf_formudata) X(dwarf_getsrc_die) X(dwarf_linesrc)         \
    X(dwarf_lineno) X(dwarf_getsrcfiles) X(dwarf_filesrc) X(dwarf_cu_info)         \
    X(dwarf_begin) X(dwarf_end) X(dwarf_next_lines) X(dwarf_onesrcline)
/* clang-format on */

#define GT_ELFUTILS_MEMBER(name) __typeof__(&name) name; /* NOLINT(bugprone-macro-parentheses) */
struct gt_elfutils {
    GT_ELFUTILS_FUNCTIONS(GT_ELFUTILS_MEMBER)
    /* Reads NVIDIA's additions to a line table. It is NULL before elfutils 0.186. */
    const char *(*dwarf_linefunctionname)(Dwarf *dwarf, Dwarf_Line *line);
};

/* Returns libdw's functions, loading the library on the first call. Returns NULL if the library or
 * any of the functions is missing. */
const struct gt_elfutils *gt_elfutils(void);

#endif
