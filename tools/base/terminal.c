#include "tools/base/terminal.h"

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tools/base/numbers.h"

enum {
    USUAL_WIDTH = 80,
    NAME_INDENT = 4,
};

size_t gt_terminal_width(FILE *file) {
    if (!isatty(fileno(file))) {
        return 0;
    }
    const char *columns = getenv("COLUMNS");
    char *end = NULL;
    long asked = columns ? strtol(columns, &end, 10) : 0;
    if (asked > 0 && asked <= USHRT_MAX && !*end) {
        return (size_t)asked;
    }
    struct winsize size;
    return ioctl(fileno(file), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_WIDTH;
}

struct gt_name_room gt_terminal_name_room(size_t width, size_t before, size_t after,
                                          size_t longest) {
    if (!width) {
        return (struct gt_name_room){0};
    }
    size_t left = width - before % width;
    bool fits = left >= gt_min(longest, GT_LEAST_NAME_WIDTH) + after;
    size_t room = fits ? left - after : gt_saturating_sub(width, NAME_INDENT + after);
    return (struct gt_name_room){.gap = fits ? 0 : left + NAME_INDENT,
                                 .width = gt_max(room, GT_LEAST_NAME_WIDTH)};
}
