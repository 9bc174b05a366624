#include "tools/base/duration.h"

#include <stdio.h>

struct gt_short_text gt_duration_of(uint64_t ns) {
    static const struct {
        const char *unit;
        double unit_ns;
        int most_places, least_places;
    } scales[] = {{"us", 1e3, 4, 2}, {"ms", 1e6, 4, 2}, {"s", 1e9, 5, 0}};
    enum {
        WIDTH = 8
    };
    struct gt_short_text out;
    if (ns < 1000) {
        snprintf(out.text, sizeof out.text, "%uns", (unsigned)ns);
        return out;
    }
    /* Use the most precise form that fits in WIDTH. Trying each in turn also handles values that
     * round up to another digit, such as 999.996us. */
    for (size_t i = 0; i < sizeof scales / sizeof *scales; i++) {
        for (int places = scales[i].most_places; places >= scales[i].least_places; places--) {
            if (snprintf(out.text, sizeof out.text, "%.*f%s", places,
                         (double)ns / scales[i].unit_ns, scales[i].unit) <= WIDTH) {
                return out;
            }
        }
    }
    return out;
}
