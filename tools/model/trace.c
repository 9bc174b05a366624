#include "tools/model/trace.h"

#include <string.h>

bool gt_trace_is_simulated(const struct gt_trace *trace) {
    for (size_t i = 0; i < trace->device_count; i++) {
        if (strstr(trace->devices[i]->name, "Simulated")) {
            return true;
        }
    }
    return false;
}
