/* The list of processes and GPUs, and the strip that has a bar for each. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/top/chart.h"
#include "tools/top/panels.h"

enum {
    GPU_WIDTH = 4,
    STATE_WIDTH = 9,
    LEAST_LABEL_WIDTH = 7,
    LEAST_HISTORY_WIDTH = 10,
    MOST_HISTORY_WIDTH = 30,
    MOST_WITHOUT_STRIP = 4,
    STRIP_LABEL_WIDTH = 8,
    LEAST_WIDTH_FOR_STRIP = 16,
};

/* A width of 0 leaves a column out. Each includes the blank before it. */
struct columns {
    size_t label, gpu, state;
    size_t metrics[GT_METRIC_COUNT];
    size_t busy_history, step_history;
};

/* Goes by the totals, so that a column does not come and go. */
static bool any_has(const struct gt_top_frame *frame, enum gt_metric metric) {
    bool has = false;
    for (size_t i = 0; i < frame->all.count; i++) {
        const struct gt_top_entry *entry = &frame->all.items[i];
        has |= metric == GT_METRIC_STEP
                   ? entry->process->last_step_ns > 0
                   : entry->gpu && entry->gpu->total.use_ns[GT_USE_COMMUNICATION];
    }
    return has;
}

static size_t take(size_t *room, size_t width) {
    width = width <= *room ? width : 0;
    *room -= width;
    return width;
}

/* Gives room to the columns in the order of their importance. */
static struct columns choose_columns(const struct gt_top_frame *frame) {
    struct columns columns = {.label = LEAST_LABEL_WIDTH};
    size_t width = frame->canvas->width;
    for (size_t i = 0; i < frame->all.count; i++) {
        const char *label = frame->all.items[i].process->member->label;
        columns.label = gt_max(columns.label, gt_canvas_measure(frame->canvas, label));
    }
    columns.label = gt_min(columns.label, gt_max(width / 4, LEAST_LABEL_WIDTH));
    size_t room = gt_saturating_sub(width, 1 + columns.label);
    size_t *metrics = columns.metrics;
    metrics[GT_METRIC_BUSY] = take(&room, 6);
    columns.state = take(&room, STATE_WIDTH);
    metrics[GT_METRIC_STEP] = take(&room, 8);
    columns.gpu = take(&room, GPU_WIDTH);
    metrics[GT_METRIC_COMMUNICATION] = take(&room, any_has(frame, GT_METRIC_COMMUNICATION) ? 6 : 0);
    metrics[GT_METRIC_MEMORY] = take(&room, 7);
    if (take(&room, 14)) {
        metrics[GT_METRIC_HTOD] = metrics[GT_METRIC_DTOH] = 7;
    }
    /* A single entry's histories are in the panel below. */
    bool has_histories = frame->all.count > 1 || frame->view->shows_only_processes;
    columns.busy_history = take(&room, has_histories ? LEAST_HISTORY_WIDTH + 1 : 0);
    if (columns.busy_history && any_has(frame, GT_METRIC_STEP)) {
        columns.step_history = take(&room, LEAST_HISTORY_WIDTH + 1);
    }
    size_t kept = gt_min(room, has_histories ? 2 * LEAST_HISTORY_WIDTH : 0);
    room -= kept;
    metrics[GT_METRIC_KERNELS] = take(&room, 7);
    metrics[GT_METRIC_DTOD] = take(&room, 7);
    size_t more = gt_min((room + kept) / (columns.step_history ? 2 : 1),
                         MOST_HISTORY_WIDTH - LEAST_HISTORY_WIDTH);
    columns.busy_history += columns.busy_history ? more : 0;
    columns.step_history += columns.step_history ? more : 0;
    return columns;
}

static void add_word(struct gt_canvas *canvas, enum gt_style style, size_t width,
                     const char *word) {
    if (width) {
        gt_canvas_put(canvas, style, " ");
        gt_canvas_left(canvas, style, width - 1, word);
    }
}

static void draw_headings(struct gt_canvas *canvas, const struct columns *columns) {
    const enum gt_style style = GT_STYLE_HEADING;
    gt_canvas_line(canvas);
    add_word(canvas, style, 1 + columns->label, "Process");
    gt_canvas_right(canvas, style, columns->gpu, "GPU");
    add_word(canvas, style, columns->state, "State");
    for (int metric = 0; metric < GT_METRIC_COUNT; metric++) {
        gt_canvas_right(canvas, style, columns->metrics[metric], gt_metric_names[metric]);
    }
    const size_t widths[] = {columns->busy_history, columns->step_history};
    for (size_t i = 0; i < 2; i++) {
        char heading[32];
        snprintf(heading, sizeof heading, "%s, %zu s", i ? "Step" : "Busy", widths[i] - 1);
        add_word(canvas, style, widths[i], heading);
    }
    gt_canvas_pad(canvas, style, canvas->width);
}

static enum gt_style style_of(const struct gt_top_entry *entry) {
    return entry->flag ? (gt_flag_is_alarm(entry->flag) ? GT_STYLE_ALARM : GT_STYLE_WARNING)
           : gt_live_has_ended(entry->process) ? GT_STYLE_FAINT
                                               : GT_STYLE_PLAIN;
}

/* Draws an entry, or the sum of all if it is NULL. */
static void draw_row(const struct gt_top_frame *frame, const struct columns *columns,
                     struct gt_top_entry *entry) {
    struct gt_canvas *canvas = frame->canvas;
    struct gt_top_entries entries = entry ? (struct gt_top_entries){entry, 1} : frame->all;
    struct gt_reading reading = entry ? entry->reading : gt_read_window(entries, frame->window);
    bool is_chosen = canvas->height && frame->all.count > 1 &&
                     entries.items == frame->chosen.items && entries.count == frame->chosen.count;
    enum gt_style style = is_chosen ? GT_STYLE_CHOSEN : entry ? style_of(entry) : GT_STYLE_BOLD;
    char gpu[24] = "";
    if (entry && entry->gpu) {
        snprintf(gpu, sizeof gpu, "%" PRIu64, entry->gpu->ordinal);
    }
    gt_canvas_line(canvas);
    gt_canvas_put(canvas, style, is_chosen ? ">" : entry && entry->flag ? "!" : " ");
    gt_canvas_left(canvas, style, columns->label, entry ? entry->process->member->label : "all");
    gt_canvas_right(canvas, style, columns->gpu, gpu);
    add_word(canvas, style, columns->state, entry ? gt_top_entry_state(entry).text : "");
    for (int metric = 0; metric < GT_METRIC_COUNT; metric++) {
        gt_canvas_right(canvas, style, columns->metrics[metric],
                        gt_reading_text(&reading, (enum gt_metric)metric).text);
    }
    const size_t widths[] = {columns->busy_history, columns->step_history};
    for (size_t i = 0; i < 2 && widths[i]; i++) {
        gt_canvas_put(canvas, GT_STYLE_PLAIN, " ");
        gt_history_add(frame, entries, i ? GT_METRIC_STEP : GT_METRIC_BUSY, widths[i] - 1);
    }
}

size_t gt_list_lines(const struct gt_top_frame *frame) {
    return 1 + (frame->all.count > 1) + frame->all.count;
}

/* An entry whose trouble few others share comes first, and one that has ended well comes last. */
static int by_attention(const void *left, const void *right) {
    const struct gt_top_entry *a = *(struct gt_top_entry *const *)left;
    const struct gt_top_entry *b = *(struct gt_top_entry *const *)right;
    int order =
        gt_compare(a->flag ? a->flag->count : SIZE_MAX, b->flag ? b->flag->count : SIZE_MAX);
    if (!order && a->flag) {
        order = gt_compare(a->flag->kind, b->flag->kind);
    } else if (!order) {
        order = gt_live_has_ended(a->process) - gt_live_has_ended(b->process);
    }
    return order ? order : (a > b) - (a < b);
}

static uint64_t ordinal_of(const struct gt_top_entry *entry) {
    return entry->gpu ? entry->gpu->ordinal : 0;
}

/* Carries out the view's move among the entries. Returns the place of the chosen one in `order`, or
 * -1 for all. */
static long choose(struct gt_top_frame *frame, struct gt_top_entry **order) {
    struct gt_view *view = frame->view;
    long count = (long)frame->all.count;
    long place = -1;
    for (long i = 0; view->has_choice && i < count; i++) {
        if (order[i]->process->serial == view->serial && ordinal_of(order[i]) == view->ordinal) {
            place = i;
        }
    }
    place = count > 1 ? place + view->choice_move : -1;
    place = place < 0 ? -1 : place < count ? place : count - 1;
    view->choice_move = 0;
    view->has_choice = place >= 0;
    view->has_one_entry = count == 1;
    frame->chosen = frame->all;
    if (view->has_choice) {
        view->serial = order[place]->process->serial;
        view->ordinal = ordinal_of(order[place]);
        frame->chosen = (struct gt_top_entries){order[place], 1};
    }
    return place;
}

void gt_list_draw(struct gt_top_frame *frame, size_t lines) {
    struct gt_view *view = frame->view;
    size_t count = frame->all.count;
    struct gt_top_entry **order = gt_alloc(count * sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        order[i] = &frame->all.items[i];
    }
    if (lines < gt_list_lines(frame)) {
        qsort(order, count, sizeof(void *), by_attention);
    }
    long place = choose(frame, order);
    struct columns columns = choose_columns(frame);
    size_t end = frame->canvas->count + lines;
    if (lines > 1) {
        draw_headings(frame->canvas, &columns);
    }
    if (count > 1 && lines && (lines > 2 || place < 0)) {
        draw_row(frame, &columns, NULL);
    }
    size_t page = view->list_page = end - frame->canvas->count;
    size_t top = place < 0 ? 0 : gt_min(view->list_top, (size_t)place);
    top = gt_max(top, gt_saturating_sub((size_t)(place + 1), page));
    view->list_top = top = gt_min(top, gt_saturating_sub(count, page));
    for (size_t i = top; i < count && i < top + page; i++) {
        draw_row(frame, &columns, order[i]);
    }
    free(order);
}

size_t gt_strip_lines(const struct gt_top_frame *frame) {
    return frame->all.count > MOST_WITHOUT_STRIP && frame->canvas->width >= LEAST_WIDTH_FOR_STRIP
               ? 2
               : 0;
}

/* Returns the entry that stands for those from `first`: the most notable. */
static const struct gt_top_entry *most_notable(const struct gt_top_frame *frame, size_t first,
                                               size_t count) {
    struct gt_top_entry *best = &frame->all.items[first];
    for (size_t i = first; i < first + count && i < frame->all.count; i++) {
        struct gt_top_entry *entry = &frame->all.items[i];
        best = by_attention(&entry, &best) < 0 ? entry : best;
    }
    return best;
}

/* The bars show the busy share without collectives, in which ranks wait for each other. */
void gt_strip_draw(const struct gt_top_frame *frame, size_t lines) {
    struct gt_canvas *canvas = frame->canvas;
    size_t count = frame->all.count;
    size_t each = gt_div_round_up(count, canvas->width - STRIP_LABEL_WIDTH);
    size_t chosen =
        frame->view->has_choice ? (size_t)(frame->chosen.items - frame->all.items) : count;
    for (size_t line = 0; line < lines; line++) {
        gt_canvas_line(canvas);
        gt_canvas_left(canvas, GT_STYLE_BOLD, STRIP_LABEL_WIDTH, line ? "" : " Each");
        for (size_t first = 0, column = 0; first < count; first += each, column++) {
            const struct gt_top_entry *entry = most_notable(frame, first, each);
            const double *values = entry->reading.values;
            bool is_chosen = chosen < count && chosen >= first && chosen < first + each;
            if (line == 0) {
                double share = values[GT_METRIC_BUSY] - values[GT_METRIC_COMMUNICATION];
                gt_canvas_put(canvas, entry->flag ? style_of(entry) : GT_STYLE_BUSY_CHART,
                              gt_chart_glyph(canvas, share, 0, 1));
            } else {
                const char *mark = is_chosen ? "^" : column % 8 ? "." : "|";
                bool is_rare = entry->flag && entry->flag->count <= count / 2;
                gt_canvas_put(canvas, is_rare ? style_of(entry) : GT_STYLE_FAINT,
                              is_rare && !is_chosen ? "!" : mark);
            }
        }
    }
}
