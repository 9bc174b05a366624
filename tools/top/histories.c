/* The panel of charts, and the small charts in other panels. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tools/top/chart.h"
#include "tools/top/panels.h"

enum {
    NAME_WIDTH = 8,
    VALUE_WIDTH = 7,
    CHART_COLUMN = NAME_WIDTH + VALUE_WIDTH + 1,
    EXTREME_WIDTH = 12,
    LEAST_WIDTH_FOR_EXTREME = 60,
    CLOCK_WIDTH = 8,
    /* The lines from which these parts are shown. */
    LINES_FOR_AXIS = 4,
    LINES_FOR_IDLE = 5,
};

struct history {
    struct gt_reading *readings;
    size_t count;
    struct gt_seconds last;
};

struct gt_short_text gt_frame_clock(const struct gt_top_frame *frame, unsigned ago_s) {
    struct gt_short_text out = {""};
    struct tm parts;
    time_t time = (time_t)(frame->newest_unix_ns / 1000000000) - ago_s;
    if (localtime_r(&time, &parts)) {
        strftime(out.text, sizeof out.text, "%H:%M:%S", &parts);
    }
    return out;
}

struct gt_seconds gt_history_end(const struct gt_top_frame *frame, size_t columns) {
    struct gt_seconds window = frame->window;
    uint64_t hidden_s = gt_saturating_sub(window.ago_s + window.length_s, columns);
    return (struct gt_seconds){(unsigned)gt_min(hidden_s, window.ago_s), 1};
}

/* Charts that lie on top of each other differ in colour. */
static struct gt_chart chart_of(const double *values, size_t count, enum gt_metric metric) {
    switch (metric) {
    case GT_METRIC_BUSY:
        return gt_chart_of(values, count, GT_CHART_SHARES, GT_STYLE_BUSY_CHART);
    case GT_METRIC_COMMUNICATION:
        return gt_chart_of(values, count, GT_CHART_SHARES, GT_STYLE_CHART);
    case GT_METRIC_STEP:
        return gt_chart_of(values, count, GT_CHART_STEPS, GT_STYLE_STEP_CHART);
    default:
        return gt_chart_of(values, count, GT_CHART_AMOUNTS, GT_STYLE_CHART);
    }
}

static double *values_of(const struct history *history, enum gt_metric metric) {
    double *values = gt_alloc((history->count + 1) * sizeof *values);
    for (size_t i = 0; i < history->count; i++) {
        values[i] = history->readings[i].values[metric];
    }
    return values;
}

void gt_history_add(const struct gt_top_frame *frame, struct gt_top_entries entries,
                    enum gt_metric metric, size_t columns) {
    struct history history = {gt_read_history(entries, gt_history_end(frame, columns), columns),
                              .count = columns};
    double *values = values_of(&history, metric);
    struct gt_chart chart = chart_of(values, columns, metric);
    gt_chart_draw(frame->canvas, &chart, 0, 1);
    free(values);
    free(history.readings);
}

/* Adds the lowest busy share, the longest step, or the highest of another figure. */
static void add_extreme(struct gt_canvas *canvas, const struct history *history,
                        enum gt_metric metric) {
    struct gt_reading extreme = {0};
    bool has_extreme = false;
    double sign = metric == GT_METRIC_BUSY ? -1 : 1;
    for (size_t i = 0; i < history->count; i++) {
        struct gt_reading reading = history->readings[i];
        if (reading.longest_step_ns) {
            reading.values[GT_METRIC_STEP] = (double)reading.longest_step_ns;
        }
        double value = reading.values[metric];
        if (!isnan(value) && (!has_extreme || sign * value > sign * extreme.values[metric])) {
            extreme = reading;
            has_extreme = true;
        }
    }
    if (has_extreme && canvas->width >= LEAST_WIDTH_FOR_EXTREME) {
        gt_canvas_printf(canvas, GT_STYLE_PLAIN, " %s %s", sign < 0 ? "min" : "max",
                         gt_reading_text(&extreme, metric).text);
    }
}

static void draw_chart(struct gt_canvas *canvas, const struct history *history,
                       const struct gt_reading *now, enum gt_metric metric, size_t height) {
    double *values = values_of(history, metric);
    struct gt_chart chart = chart_of(values, history->count, metric);
    for (size_t row = 0; row < height; row++) {
        bool is_last = row + 1 == height;
        gt_canvas_line(canvas);
        if (is_last) {
            gt_canvas_printf(canvas, GT_STYLE_BOLD, " %-*s", NAME_WIDTH - 1,
                             gt_metric_names[metric]);
            gt_canvas_right(canvas, GT_STYLE_PLAIN, VALUE_WIDTH, gt_reading_text(now, metric).text);
        }
        gt_canvas_pad(canvas, GT_STYLE_PLAIN, CHART_COLUMN);
        gt_chart_draw(canvas, &chart, row, height);
        if (is_last) {
            add_extreme(canvas, history, metric);
        }
    }
    free(values);
}

/* Gives the time of day at intervals, and marks the seconds of the window. */
static void draw_axis(const struct gt_top_frame *frame, const struct history *history) {
    enum {
        COLUMNS_PER_LABEL = 20
    };
    struct gt_canvas *canvas = frame->canvas;
    unsigned each_s = history->last.length_s;
    gt_canvas_line(canvas);
    gt_canvas_pad(canvas, GT_STYLE_PLAIN, CHART_COLUMN);
    char *marks = gt_alloc(history->count + 1);
    for (size_t i = 0; i < history->count; i++) {
        unsigned ago_s = history->last.ago_s + (unsigned)(history->count - 1 - i) * each_s;
        bool is_in = ago_s + each_s > frame->window.ago_s &&
                     ago_s < frame->window.ago_s + frame->window.length_s;
        marks[i] = is_in ? '^' : ' ';
    }
    for (size_t i = 0; i < history->count;) {
        unsigned begin_s = history->last.ago_s + (unsigned)(history->count - i) * each_s;
        /* The labels are at round times, so that they move with the bars. */
        uint64_t column = (frame->newest_unix_ns / 1000000000 - begin_s) / each_s;
        if (column % COLUMNS_PER_LABEL == 0 &&
            begin_s <= frame->view->oldest_s + COLUMNS_PER_LABEL &&
            strspn(marks + i, " ") > CLOCK_WIDTH + 1) {
            gt_canvas_printf(canvas, GT_STYLE_FAINT, "|%s", gt_frame_clock(frame, begin_s).text);
            i += CLOCK_WIDTH + 1;
        } else {
            gt_canvas_printf(canvas, GT_STYLE_BOLD, "%c", marks[i++]);
        }
    }
    gt_canvas_printf(canvas, GT_STYLE_FAINT, " %s",
                     gt_frame_clock(frame, history->last.ago_s).text);
    free(marks);
}

static void draw_title(const struct gt_top_frame *frame) {
    struct gt_canvas *canvas = frame->canvas;
    const struct gt_top_entry *entry = frame->chosen.items;
    const enum gt_style style = GT_STYLE_HEADING;
    gt_canvas_line(canvas);
    if (frame->chosen.count > 1) {
        gt_canvas_put(canvas, style, " All: mean shares and steps, total rates and memory");
    } else {
        gt_canvas_printf(canvas, style, " %s", entry->process->member->label);
        if (entry->gpu) {
            gt_canvas_printf(
                canvas, style, ", GPU %" PRIu64 " (%s, %s)", entry->gpu->ordinal, entry->gpu->name,
                gt_metric_text(GT_METRIC_MEMORY, (double)entry->gpu->capacity_bytes, GT_CERTAIN)
                    .text);
        }
        if (entry->process->member->rank >= 0) {
            gt_canvas_printf(canvas, style, ", pid %" PRIu64, entry->process->member->pid);
        }
        if (entry->process->step_beginning) {
            gt_canvas_printf(canvas, style, "; steps from %s", entry->process->step_beginning);
        }
    }
    bool has_steps = false;
    for (size_t i = 0; i < frame->all.count; i++) {
        has_steps = has_steps || frame->all.items[i].process->step_beginning;
    }
    if (frame->view->step_range && !has_steps) {
        gt_canvas_printf(canvas, style, "; the range '%s' has begun no steps",
                         frame->view->step_range);
    }
    gt_canvas_pad(canvas, style, canvas->width);
}

/* Gives the causes of idle time, the largest first. Time in which untimed work may have run is
 * neither busy nor idle. */
static void draw_idle(struct gt_canvas *canvas, const struct gt_reading *now) {
    static const char *const causes[GT_USE_COUNT] = {
        [GT_USE_STARTUP] = "starting or loading kernels",
        [GT_USE_HOST] = "host busy or idle",
        [GT_USE_IN_COPY] = "host in a copy",
        [GT_USE_IN_ALLOC] = "host in an allocation",
        [GT_USE_IN_SYNC] = "host in a sync",
        [GT_USE_QUEUED] = "between queued work",
    };
    double shares[GT_USE_COUNT];
    double period_ns = 0;
    double idle = 0;
    for (int use = 0; use < GT_USE_COUNT; use++) {
        period_ns += (double)now->use_ns[use];
    }
    for (int use = 0; use < GT_USE_COUNT; use++) {
        shares[use] = causes[use] ? (double)now->use_ns[use] / period_ns : 0;
        idle += shares[use];
    }
    enum gt_certainty sign = now->of_times ? GT_ESTIMATE : GT_CERTAIN;
    gt_canvas_line(canvas);
    gt_canvas_left(canvas, GT_STYLE_BOLD, NAME_WIDTH, " Idle");
    gt_canvas_right(
        canvas, GT_STYLE_PLAIN, VALUE_WIDTH,
        gt_metric_text(GT_METRIC_BUSY, isnan(now->values[GT_METRIC_BUSY]) ? NAN : idle, sign).text);
    for (bool is_first = true;; is_first = false) {
        int largest = 0;
        for (int use = 0; use < GT_USE_COUNT; use++) {
            largest = shares[use] > shares[largest] ? use : largest;
        }
        struct gt_short_text share = gt_metric_text(GT_METRIC_BUSY, shares[largest], sign);
        if (!(shares[largest] >= 0.01) || gt_canvas_column(canvas) + strlen(causes[largest]) +
                                                  strlen(share.text) + strlen(",  )") >
                                              canvas->width) {
            gt_canvas_put(canvas, GT_STYLE_PLAIN, is_first ? "" : ")");
            break;
        }
        gt_canvas_printf(canvas, GT_STYLE_PLAIN, "%s%s %s", is_first ? " (" : ", ", causes[largest],
                         share.text);
        shares[largest] = 0;
    }
    double unknown = (double)now->use_ns[GT_USE_UNTIMED] / period_ns;
    if (unknown >= 0.01) {
        gt_canvas_printf(canvas, GT_STYLE_PLAIN, "; %s was not timed",
                         gt_metric_text(GT_METRIC_BUSY, unknown, sign).text);
    }
}

static bool is_ever_above_0(const struct history *history, enum gt_metric metric) {
    bool is = false;
    for (size_t i = 0; i < history->count; i++) {
        is |= history->readings[i].values[metric] > 0;
    }
    return is;
}

static struct history read_history(const struct gt_top_frame *frame) {
    size_t width = frame->canvas->width;
    size_t right = width >= LEAST_WIDTH_FOR_EXTREME ? EXTREME_WIDTH : 0;
    size_t columns = gt_max(gt_saturating_sub(width, CHART_COLUMN + right), 1);
    if (!frame->canvas->height) {
        columns = gt_min(columns, gt_max(frame->view->oldest_s, frame->window.length_s));
    }
    unsigned each_s = (unsigned)gt_div_round_up(frame->window.length_s, columns);
    struct history history = {.count = gt_min(columns, frame->view->history_s / each_s)};
    history.last = gt_history_end(frame, history.count * each_s);
    history.last.length_s = each_s;
    history.readings = gt_read_history(frame->chosen, history.last, history.count);
    return history;
}

/* Charts that would be empty give their lines to the others. */
void gt_histories_draw(const struct gt_top_frame *frame, size_t lines) {
    static const enum gt_metric by_importance[] = {
        GT_METRIC_BUSY, GT_METRIC_STEP,          GT_METRIC_MEMORY,  GT_METRIC_HTOD,
        GT_METRIC_DTOH, GT_METRIC_COMMUNICATION, GT_METRIC_KERNELS, GT_METRIC_DTOD};
    struct history history = read_history(frame);
    struct gt_reading now = gt_read_window(frame->chosen, frame->window);
    bool has_axis = lines >= LINES_FOR_AXIS;
    bool has_idle = lines >= LINES_FOR_IDLE;
    size_t room = lines - 1 - has_axis - has_idle;
    size_t heights[GT_METRIC_COUNT] = {0};
    /* Of the lines beyond GT_HISTORY_LINES, two in three go to make the first charts taller. */
    size_t taller = gt_div_round_up(2 * gt_saturating_sub(lines, GT_HISTORY_LINES), 3);
    for (size_t i = 0; i < GT_METRIC_COUNT && room > taller; i++) {
        if (i == 0 || is_ever_above_0(&history, by_importance[i])) {
            heights[by_importance[i]] = 1;
            room--;
        }
    }
    for (; room; room--) {
        bool is_step = heights[GT_METRIC_STEP] && heights[GT_METRIC_STEP] < heights[GT_METRIC_BUSY];
        heights[is_step ? GT_METRIC_STEP : GT_METRIC_BUSY]++;
    }
    draw_title(frame);
    for (int metric = 0; metric < GT_METRIC_COUNT; metric++) {
        draw_chart(frame->canvas, &history, &now, (enum gt_metric)metric, heights[metric]);
    }
    if (has_axis) {
        draw_axis(frame, &history);
    }
    if (has_idle) {
        draw_idle(frame->canvas, &now);
    }
    free(history.readings);
}
