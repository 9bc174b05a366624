#include "tools/base/wall_time.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "tools/base/alloc.h"

#define SECOND_NS INT64_C(1000000000)

enum {
    DAY_S = 86400,
    MOST_DAYS = 1000, /* a longer period is searched only at its end */
    /* As in struct tm. Nanoseconds since 1970 overflow in 2262. */
    FIRST_YEAR = 70,
    LAST_YEAR = 350,
};

static const char blanks[] = " \t\r\n";
/* What is copied along with a time from a log or from JSON. */
static const char wrappings[] = " \t\r\n[]()\"',";

static bool take(const char **at, const char *characters) {
    bool found = **at && strchr(characters, **at);
    *at += found;
    return found;
}

/* Takes a number of at least `least` and at most two digits, which is below `limit`. */
static bool take_number(const char **at, int least, int limit, int *number) {
    int count = 0;
    for (*number = 0; count < 2 && isdigit((unsigned char)**at); count++) {
        *number = *number * 10 + *(*at)++ - '0';
    }
    return count >= least && *number < limit;
}

/* Python's logging writes a comma before the fraction. */
static int64_t take_fraction_ns(const char **at) {
    int64_t ns = 0;
    if ((**at == '.' || **at == ',') && isdigit((unsigned char)(*at)[1])) {
        ++*at;
        for (int64_t unit = SECOND_NS / 10; isdigit((unsigned char)**at); unit /= 10) {
            ns += (*(*at)++ - '0') * unit;
        }
    }
    return ns;
}

static bool take_word(const char **at, const char *word) {
    const char *start = *at + strspn(*at, blanks);
    size_t length = strlen(word);
    bool found =
        length && strncasecmp(start, word, length) == 0 && !isalpha((unsigned char)start[length]);
    *at = found ? start + length : *at;
    return found;
}

static bool take_clock(const char **at, struct gt_wall_time *time) {
    int hour;
    int minute;
    int second = 0;
    if (!take_number(at, 1, 24, &hour) || !take(at, ":") || !take_number(at, 2, 60, &minute)) {
        return false;
    }
    bool has_seconds = take(at, ":");
    if (has_seconds && !take_number(at, 2, 60, &second)) {
        return false;
    }
    int64_t fraction_ns = has_seconds ? take_fraction_ns(at) : 0;
    bool is_pm = take_word(at, "PM");
    if (is_pm || take_word(at, "AM")) {
        if (hour < 1 || hour > 12) {
            return false;
        }
        hour = hour % 12 + 12 * is_pm;
    }
    time->in_day_ns = ((hour * 60 + minute) * 60 + second) * SECOND_NS + fraction_ns;
    return true;
}

/* Other zones' names are not taken, since many stand for several zones. */
static bool take_zone(const char **at, struct gt_wall_time *time) {
    time->has_offset = take_word(at, "Z") || take_word(at, "UTC") || take_word(at, "GMT");
    const char *sign = *at + strspn(*at, blanks);
    if (*sign != '+' && *sign != '-') {
        tzset();
        (void)(time->has_offset || take_word(at, tzname[0]) || take_word(at, tzname[1]));
        return true;
    }
    int hours;
    int minutes;
    *at = sign + 1;
    if (!take_number(at, 1, 24, &hours) || !take_number(at, take(at, ":") ? 2 : 0, 60, &minutes)) {
        return false;
    }
    time->has_offset = true;
    time->offset_s = (*sign == '-' ? -60 : 60) * (hours * 60 + minutes);
    /* Go, and so Alertmanager, gives the zone's name after its offset. */
    *at += strspn(*at, blanks);
    while (isupper((unsigned char)**at)) {
        ++*at;
    }
    return true;
}

static bool is_at_end(const char *at) {
    return !at[strspn(at, wrappings)];
}

/* Parses what follows the date. `date` prints the year last. */
static bool parse_rest(const char *at, struct gt_wall_time *time) {
    if (!take_clock(&at, time) || !take_zone(&at, time)) {
        return false;
    }
    struct tm fields = {0};
    const char *end = time->precision == GT_WALL_DAY_OF_YEAR && take(&at, blanks)
                          ? strptime(at, "%Y", &fields)
                          : NULL;
    if (end) {
        time->precision = GT_WALL_DATE;
        time->year = fields.tm_year;
    }
    return is_at_end(end ? end : at);
}

static bool is_real_date(const struct gt_wall_time *time, int year) {
    struct tm fields = {.tm_year = year, .tm_mon = time->month, .tm_mday = time->day};
    return year >= FIRST_YEAR && year <= LAST_YEAR && timegm(&fields) >= 0 &&
           fields.tm_mday == time->day;
}

static bool parse_with_date(const char *text, const char *format, struct gt_wall_time *time) {
    struct tm fields = {0};
    const char *at = strptime(text, format, &fields);
    *time = (struct gt_wall_time){
        .precision = strchr(format, 'Y') ? GT_WALL_DATE : GT_WALL_DAY_OF_YEAR,
        .year = fields.tm_year,
        .month = fields.tm_mon,
        .day = fields.tm_mday,
    };
    if (!at) {
        return false;
    }
    bool is_whole = is_at_end(at)
                        ? time->precision == GT_WALL_DATE
                        : take(&at, " Tt_:,") && parse_rest(at + strspn(at, blanks), time);
    const int leap_year = 100;
    return is_whole && is_real_date(time, time->precision == GT_WALL_DATE ? time->year : leap_year);
}

/* The number of digits tells seconds from the milliseconds in a dashboard's address, and from
 * microseconds and nanoseconds. */
static bool parse_unix(const char *at, struct gt_wall_time *time) {
    bool is_marked = take(&at, "@");
    size_t digits = strspn(at, "0123456789");
    if (!digits || digits > 19 || (digits < 10 ? !is_marked : digits % 3 != 1)) {
        return false;
    }
    int64_t unit_ns = SECOND_NS;
    for (size_t extra = 10; extra < digits; extra++) {
        unit_ns /= 10;
    }
    uint64_t ns = strtoull(at, NULL, 10) * (uint64_t)unit_ns;
    at += digits;
    ns += (uint64_t)(take_fraction_ns(&at) / (SECOND_NS / unit_ns));
    time_t seconds = (time_t)(ns / SECOND_NS);
    struct tm fields = {0};
    gmtime_r(&seconds, &fields);
    *time = (struct gt_wall_time){.precision = GT_WALL_DATE,
                                  .year = fields.tm_year,
                                  .month = fields.tm_mon,
                                  .day = fields.tm_mday,
                                  .in_day_ns = (int64_t)(ns % (DAY_S * SECOND_NS)),
                                  .has_offset = true};
    return is_at_end(at) && time->year <= LAST_YEAR;
}

bool gt_wall_time_parse(const char *text, struct gt_wall_time *time) {
    static const char *const dates[] = {"%Y-%m-%d",    "%Y/%m/%d", "%d/%b/%Y", "%a, %d %b %Y",
                                        "%a %Y-%m-%d", "%m-%d",    "%b %d",    "%a %b %d"};
    text += strspn(text, wrappings);
    for (size_t i = 0; i < sizeof dates / sizeof *dates; i++) {
        if (parse_with_date(text, dates[i], time)) {
            return true;
        }
    }
    *time = (struct gt_wall_time){.precision = GT_WALL_TIME_OF_DAY};
    return parse_rest(text, time) || parse_unix(text, time);
}

static long local_offset_s(time_t seconds) {
    struct tm fields = {0};
    localtime_r(&seconds, &fields);
    return fields.tm_gmtoff;
}

struct instants {
    int64_t *items;
    size_t count, capacity;
};

/* Adds what `time` can mean on a day. `midnight` is that day's start, as if it were in UTC. */
static void add_day(struct instants *instants, const struct gt_wall_time *time, time_t midnight) {
    time_t as_utc = midnight + time->in_day_ns / SECOND_NS;
    /* These differ if the clocks are changed around then. */
    long offsets[] = {time->has_offset ? time->offset_s : local_offset_s(as_utc - DAY_S),
                      time->has_offset ? time->offset_s : local_offset_s(as_utc + DAY_S)};
    for (int i = 0; i < 1 + (offsets[0] != offsets[1]); i++) {
        if (time->has_offset || local_offset_s(as_utc - offsets[i]) == offsets[i]) {
            instants->items = gt_reserve(instants->items, &instants->capacity, instants->count + 1,
                                         sizeof *instants->items);
            instants->items[instants->count++] =
                (midnight - offsets[i]) * SECOND_NS + time->in_day_ns;
        }
    }
}

static int year_of(time_t seconds) {
    struct tm fields = {0};
    gmtime_r(&seconds, &fields);
    return fields.tm_year;
}

size_t gt_wall_time_instants(const struct gt_wall_time *time, struct gt_period near,
                             int64_t **instants) {
    struct instants found = {0};
    time_t last_day = near.end_ns / SECOND_NS / DAY_S + 2;
    time_t first_day = near.start_ns / SECOND_NS / DAY_S - 2;
    first_day = first_day < last_day - MOST_DAYS ? last_day - MOST_DAYS : first_day;
    tzset();
    if (time->precision == GT_WALL_TIME_OF_DAY) {
        for (time_t day = first_day; day <= last_day && year_of(day * DAY_S) <= LAST_YEAR; day++) {
            add_day(&found, time, day * DAY_S);
        }
    } else {
        bool has_year = time->precision == GT_WALL_DATE;
        int last_year = has_year ? time->year : year_of(last_day * DAY_S) + 1;
        for (int year = has_year ? time->year : year_of(first_day * DAY_S) - 1; year <= last_year;
             year++) {
            struct tm fields = {.tm_year = year, .tm_mon = time->month, .tm_mday = time->day};
            if (is_real_date(time, year)) {
                add_day(&found, time, timegm(&fields));
            }
        }
    }
    *instants = found.items;
    return found.count;
}

struct parts {
    char date[16], clock[24], zone[8];
};

static struct parts parts_of(int64_t unix_ns) {
    struct parts parts = {.zone = "UTC"};
    struct tm fields = {0};
    unix_ns = unix_ns < 0 ? 0 : unix_ns;
    time_t seconds = unix_ns / SECOND_NS;
    tzset();
    localtime_r(&seconds, &fields);
    strftime(parts.date, sizeof parts.date, "%Y-%m-%d", &fields);
    size_t size = strftime(parts.clock, sizeof parts.clock, "%H:%M:%S", &fields);
    snprintf(parts.clock + size, sizeof parts.clock - size, ".%03d",
             (int)(unix_ns % SECOND_NS / 1000000));
    if (fields.tm_gmtoff) {
        strftime(parts.zone, sizeof parts.zone, "%z", &fields);
    }
    return parts;
}

struct gt_wall_text gt_wall_text_of(int64_t unix_ns) {
    struct gt_wall_text out;
    struct parts parts = parts_of(unix_ns);
    snprintf(out.text, sizeof out.text, "%s %s %s", parts.date, parts.clock, parts.zone);
    return out;
}

struct gt_wall_text gt_wall_text_of_period(struct gt_period period) {
    struct gt_wall_text out;
    struct parts start = parts_of(period.start_ns);
    struct parts end = parts_of(period.end_ns);
    bool same_zone = strcmp(start.zone, end.zone) == 0;
    bool same_date = strcmp(start.date, end.date) == 0;
    snprintf(out.text, sizeof out.text, "%s %s%s%s to %s%s%s %s", start.date, start.clock,
             same_zone ? "" : " ", same_zone ? "" : start.zone, same_date ? "" : end.date,
             same_date ? "" : " ", end.clock, end.zone);
    return out;
}
