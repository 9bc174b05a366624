#include "formats/settings/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char blanks[] = " \t\r\n";

static bool is_word(const char *text, const char *word) {
    text += strspn(text, blanks);
    size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 && !text[length + strspn(text + length, blanks)];
}

/* Each of `pairs` holds a word that means false, and then a word that means true. */
static bool parse_either(const char *text, const char *const pairs[][2], size_t count,
                         bool *value) {
    for (size_t i = 0; i < count; i++) {
        if (is_word(text, pairs[i][0]) || is_word(text, pairs[i][1])) {
            *value = is_word(text, pairs[i][1]);
            return true;
        }
    }
    return false;
}

bool gt_parse_switch(const char *text, bool *value) {
    static const char *const words[][2] = {
        {"0", "1"}, {"false", "true"}, {"no", "yes"}, {"off", "on"}, {"n", "y"},
    };
    return parse_either(text, words, sizeof words / sizeof *words, value);
}

const char *gt_setting_word(enum gt_setting setting, uint64_t value) {
    static const char *const words[GT_SETTINGS][GT_MODE_COUNT] = {
        [GT_SETTING_TIMING] = {"events", "off", "all", "precise", "sampled", "stamps"},
        [GT_SETTING_BACKTRACE] = {"none", "auto", "all"},
        [GT_SETTING_PYTHON] = {"none", "cuda"},
        [GT_SETTING_RECORDING] = {"on", "paused", "scheduled"},
    };
    return value < GT_MODE_COUNT && words[setting][value] ? words[setting][value] : "unknown";
}

bool gt_parse_timing(const char *text, enum gt_timing_mode *mode) {
    bool on;
    for (size_t i = 0; i < GT_MODE_COUNT; i++) {
        if (is_word(text, gt_setting_word(GT_SETTING_TIMING, i))) {
            *mode = (enum gt_timing_mode)i;
            return true;
        }
    }
    if (!gt_parse_switch(text, &on)) {
        return false;
    }
    *mode = on ? GT_MODE_EVENTS : GT_MODE_OFF;
    return true;
}

bool gt_parse_graph_trace(const char *text, bool *by_node) {
    static const char *const words[][2] = {{"graph", "node"}};
    static const char *const suffixes[] = {":host-only", ":host-and-device", ":nvtx-live",
                                           ":nvtx-precapture"};
    char word[sizeof "graph?"];
    size_t length = strcspn(text, ":");
    snprintf(word, sizeof word, "%.*s", (int)length, text);
    text += length;
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++) {
        text += strncasecmp(text, suffixes[i], strlen(suffixes[i])) == 0 ? strlen(suffixes[i]) : 0;
    }
    return !*text && parse_either(word, words, 1, by_node);
}

bool gt_parse_backtrace(const char *text, enum gt_backtrace *backtrace) {
    static const char *const words[] = {"none", "auto", "all", "dwarf", "fp", "lbr"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *backtrace = i <= GT_BACKTRACE_ALL ? (enum gt_backtrace)i : GT_BACKTRACE_AUTO;
            return true;
        }
    }
    return false;
}

bool gt_parse_python_backtrace(const char *text, bool *on) {
    static const char *const words[][2] = {{"none", "cuda"}, {"none", "all"}, {"none", "auto"}};
    return parse_either(text, words, sizeof words / sizeof *words, on) || gt_parse_switch(text, on);
}

static bool is_annotation_api(const char *name, size_t length) {
    return (length == strlen("nvtx") && strncasecmp(name, "nvtx", length) == 0) ||
           (length == strlen("roctx") && strncasecmp(name, "roctx", length) == 0);
}

bool gt_lists_annotation_api(const char *list) {
    for (size_t length; *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, ", ");
        if (is_annotation_api(list, length)) {
            return true;
        }
    }
    return false;
}

bool gt_lists_domain(const char *list, const char *name, size_t length) {
    for (; *list; list += *list == ',') {
        list += strspn(list, " ");
        bool is_default = strcspn(list, ",") == strlen("default") &&
                          strncasecmp(list, "default", strlen("default")) == 0;
        bool same = !is_default;
        size_t at = 0;
        for (; *list && *list != ','; list++, at++) {
            list += *list == '\\' && list[1];
            same = same && at < length && *list == name[at];
        }
        if (length ? same && at == length : is_default) {
            return true;
        }
    }
    return false;
}

bool gt_nvtx_is_taken(const char *value) {
    return value && *value && strcmp(basename(value), GT_SONAME) != 0;
}

/* Returns the number of bytes in a unit such as "k", "MB" or "GiB", or 0 for an unknown unit. */
static double unit_bytes(const char *text) {
    static const char prefixes[] = "kmgt";
    text += strspn(text, blanks);
    if (!*text || is_word(text, "b")) {
        return 1;
    }
    const char *prefix = strchr(prefixes, tolower((unsigned char)*text));
    bool decimal = is_word(text + 1, "b");
    if (!prefix ||
        !(decimal || is_word(text + 1, "") || is_word(text + 1, "i") || is_word(text + 1, "ib"))) {
        return 0;
    }
    double bytes = 1;
    for (const char *step = prefixes; step <= prefix; step++) {
        bytes *= decimal ? 1000 : 1024;
    }
    return bytes;
}

/* The digits are parsed by hand, because strtod would follow the traced program's locale. */
bool gt_parse_size(const char *text, uint64_t *bytes) {
    double digits = 0;
    double divisor = 1;
    text += strspn(text, blanks);
    if (!isdigit((unsigned char)*text)) {
        return false;
    }
    for (bool fraction = false; isdigit((unsigned char)*text) || (*text == '.' && !fraction);
         text++) {
        if (*text == '.') {
            fraction = true;
        } else {
            digits = digits * 10 + (*text - '0');
            divisor *= fraction ? 10 : 1;
        }
    }
    double unit = unit_bytes(text);
    double value = digits * unit / divisor;
    if (unit == 0 || !(value < 0x1p62)) {
        return false;
    }
    *bytes = (uint64_t)value;
    return true;
}
