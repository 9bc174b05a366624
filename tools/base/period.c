#include "tools/base/period.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Returns the number of nanoseconds in a unit such as "ms", or 0 for an unknown unit. */
static double unit_ns(const char *text, size_t length) {
    static const struct {
        const char *name;
        double ns;
    } units[] = {
        {"", 1},       {"ns", 1},     {"nsec", 1},     {"us", 1e3},  {"usec", 1e3},
        {"ms", 1e6},   {"msec", 1e6}, {"s", 1e9},      {"sec", 1e9}, {"m", 6e10},
        {"min", 6e10}, {"h", 36e11},  {"hour", 36e11},
    };
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (strlen(units[i].name) == length && strncmp(text, units[i].name, length) == 0) {
            return units[i].ns;
        }
    }
    return 0;
}

/* Parses the characters from `text` up to `end`. If there are none, leaves `*ns` unchanged. */
static bool parse_time(const char *text, const char *end, int64_t *ns) {
    long double sum = 0;
    for (const char *at = text; at < end;) {
        char *unit = NULL;
        long double number = strtold(at, &unit);
        size_t size = (size_t)(unit - at);
        size_t length = 0;
        while (isalpha((unsigned char)unit[length])) {
            length++;
        }
        /* The strspn rejects blanks, hexadecimal and "inf", which strtold accepts. */
        if (!size || strspn(at, "0123456789+-.eE") < size || unit_ns(unit, length) == 0) {
            return false;
        }
        sum += number * unit_ns(unit, length);
        at = unit + length;
    }
    if (text < end) {
        *ns = sum >= INT64_MAX ? INT64_MAX : sum <= INT64_MIN ? INT64_MIN : llroundl(sum);
    }
    return !isnan(sum);
}

bool gt_period_parse(const char *option, const char *text, struct gt_period *period,
                     struct gt_error *error) {
    const char *slash = strchr(text, '/');
    *period = (struct gt_period){INT64_MIN, INT64_MAX};
    if (!slash || strlen(text) == 1 || !parse_time(text, slash, &period->start_ns) ||
        !parse_time(slash + 1, text + strlen(text), &period->end_ns)) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "%s takes [START]/[END], as in 1.5s/2s or 200ms/, not '%s'; the units are "
                       "ns (default), us, ms, s, m and h",
                       option, text);
    }
    return period->start_ns <= period->end_ns ||
           gt_fail(error, GT_ERROR_USAGE, "%s %s ends before it starts", option, text);
}
