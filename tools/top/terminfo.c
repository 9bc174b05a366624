#include "tools/top/terminfo.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <curses.h>
#include <term.h>

#include "tools/base/builder.h"

enum {
    MOST_BYTES = 32768 /* ncurses's limit */
};

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

/* $TERMINFO may hold a description itself, in place of a directory's name. */
static bool offer_file(const char *path) {
    struct gt_builder value = {0};
    FILE *file = fopen(path, "re");
    for (int byte; file && value.size < 2 * (size_t)MOST_BYTES && (byte = getc(file)) != EOF;) {
        gt_builder_printf(&value, "%s%02x", value.size ? "" : "hex:", (unsigned)byte);
    }
    if (file) {
        fclose(file);
    }
    bool offered = value.size && setenv("TERMINFO", value.data, 1) == 0;
    gt_builder_free(&value);
    return offered;
}

/* Looks in the user's and the distributions' directories, and hands what it finds to ncurses. */
static bool offer(const char *terminal) {
    struct gt_builder directories = {0};
    struct gt_builder path = {0};
    bool offered = false;
    char *rest = NULL;
    gt_builder_printf(&directories,
                      "%s:%s/.terminfo:%s:/etc/terminfo:/lib/terminfo:/usr/share/terminfo:"
                      "/usr/lib/terminfo:/usr/local/share/terminfo",
                      variable("TERMINFO"), variable("HOME"), variable("TERMINFO_DIRS"));
    for (const char *directory = strtok_r(directories.data, ":", &rest); directory && !offered;
         directory = strtok_r(NULL, ":", &rest)) {
        /* A description is under its name's first letter, or under that letter's code. */
        for (int by_code = 0; by_code <= 1 && !offered; by_code++) {
            gt_builder_clear(&path);
            gt_builder_printf(&path, by_code ? "%s/%02x/%s" : "%s/%c/%s", directory,
                              (unsigned char)*terminal, terminal);
            offered = offer_file(path.data);
        }
    }
    gt_builder_free(&directories);
    gt_builder_free(&path);
    return offered;
}

static bool is_described(const char *terminal) {
    int status;
    bool found = setupterm(terminal, STDOUT_FILENO, &status) == OK;
    if (found) {
        del_curterm(cur_term);
    }
    return found;
}

/* A host or a container often lacks the description of a newer terminal, and all of those can do
 * what xterm does. */
const char *gt_terminfo_find(void) {
    const char *const terminals[] = {variable("TERM"), "xterm"};
    for (size_t i = 0; i < sizeof terminals / sizeof *terminals; i++) {
        if (is_described(terminals[i]) || (offer(terminals[i]) && is_described(terminals[i]))) {
            return terminals[i];
        }
    }
    return NULL;
}
