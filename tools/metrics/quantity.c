#include "tools/metrics/quantity.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    PART_BYTES = 28,
    STEPS = 4,
};

/* Maps CUPTI's names of units to ncu's. The first pattern that matches is used. Some patterns begin
 * or end with '*', because CUPTI joins the names of multiplied units with no separator. */
static const struct {
    const char *pattern, *spelling;
} spellings[] = {
    {"nanosecond", "ns"},   {"second", "s"},
    {"percent", "%"},       {"*instruction", "inst"},
    {"*warp", "warp"},      {"cta*", "block"},
    {"cga*", ""},           {"*_cycle", "cycle"},
    {"*_sector", "sector"}, {"*_request", "request"},
    {"*_req", "request"},   {"*_tag", "tag"},
    {"unitless", ""},       {"*_*", ""},
};

static void spell(char out[PART_BYTES], const char *part, size_t length) {
    snprintf(out, PART_BYTES, "%.*s", (int)(length < PART_BYTES ? length : PART_BYTES), part);
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        if (fnmatch(spellings[i].pattern, out, 0) == 0) {
            snprintf(out, PART_BYTES, "%s", spellings[i].spelling);
            return;
        }
    }
}

static double scale(double number, char unit[PART_BYTES]) {
    static const char *const prefixed_units[][STEPS + 1] = {
        {"byte", "Kbyte", "Mbyte", "Gbyte", "Tbyte"},
        {"FLOP", "KFLOP", "MFLOP", "GFLOP", "TFLOP"},
        {"OP", "KOP", "MOP", "GOP", "TOP"},
        {"hz", "Khz", "Mhz", "Ghz"},
        {"ns", "us", "ms", "s"},
    };
    for (size_t i = 0; i < sizeof prefixed_units / sizeof *prefixed_units; i++) {
        if (strcmp(unit, prefixed_units[i][0]) != 0) {
            continue;
        }
        size_t step = 0;
        for (; step < STEPS && prefixed_units[i][step + 1] && fabs(number) >= 1000; step++) {
            number /= 1000;
        }
        snprintf(unit, PART_BYTES, "%s", prefixed_units[i][step]);
    }
    return number;
}

struct gt_quantity gt_quantity_of(double number, const char *unit, bool scaled) {
    struct gt_quantity quantity;
    char numerator[PART_BYTES];
    char denominator[PART_BYTES];
    size_t length = strcspn(unit, "/");
    const char *rest = unit + length + (unit[length] == '/');
    spell(numerator, unit, length);
    spell(denominator, rest, strlen(rest));
    if (strcmp(numerator, "cycle") == 0 && strcmp(denominator, "s") == 0) {
        snprintf(numerator, sizeof numerator, "hz");
        *denominator = '\0';
    }
    if (!*numerator && strcmp(denominator, "s") == 0) {
        snprintf(numerator, sizeof numerator, "1");
    }
    number = scaled ? scale(number, numerator) : number;
    bool is_ratio = *numerator && *denominator;
    snprintf(quantity.unit, sizeof quantity.unit, "%s%s%s", numerator, is_ratio ? "/" : "",
             is_ratio ? denominator : "");
    if (isnan(number)) {
        snprintf(quantity.value, sizeof quantity.value, "n/a");
    } else if (fabs(number) >= 1e20) {
        snprintf(quantity.value, sizeof quantity.value, "%g", number);
    } else {
        int places = scaled ? 2 : 6;
        snprintf(quantity.value, sizeof quantity.value, "%.*f",
                 number == floor(number) ? 0 : places, number);
    }
    return quantity;
}
