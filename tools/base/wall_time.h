/* Parses a time on the wall clock as logs and alerts write it, and formats one. All such times are
 * nanoseconds since 1970 (UTC). */
#ifndef GT_TOOLS_BASE_WALL_TIME_H
#define GT_TOOLS_BASE_WALL_TIME_H

#include <stddef.h>

#include "tools/base/period.h"

/* A time as it was written. That may leave open its day, its year or, in the hour that is repeated
 * when summer time ends, its offset. */
struct gt_wall_time {
    enum {
        GT_WALL_TIME_OF_DAY,
        GT_WALL_DAY_OF_YEAR,
        GT_WALL_DATE,
    } precision;
    int year, month, day; /* as in struct tm */
    int64_t in_day_ns;
    bool has_offset; /* otherwise it is local time */
    int offset_s;    /* east of UTC */
};

/* Parses 14:03:10.25, 2027-01-01 14:03:10, 2027-01-01T14:03:10+01:00, 01-01 14:03, Jan 1 14:03:10,
 * @1798812190 and the like. */
bool gt_wall_time_parse(const char *text, struct gt_wall_time *time);

/* Finds the instants that `time` can mean, in order: all those within `near`, and at least the next
 * one on each side, if there is one. Returns their number; the caller frees `*instants`. There is
 * none for a local time that was skipped when summer time began. */
size_t gt_wall_time_instants(const struct gt_wall_time *time, struct gt_period near,
                             int64_t **instants);

struct gt_wall_text {
    char text[112];
};

/* These give local time, in a form that gt_wall_time_parse reads: "2027-01-01 14:03:10.250 +0100",
 * and "2027-01-01 14:03:10.250 to 14:03:12.250 UTC". */
struct gt_wall_text gt_wall_text_of(int64_t unix_ns);
struct gt_wall_text gt_wall_text_of_period(struct gt_period period);

#endif
