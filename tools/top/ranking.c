/* The table of kernels, lines or waits. Rows of the same name in several entries are added up. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tools/base/shorten.h"
#include "tools/top/chart.h"
#include "tools/top/panels.h"

enum {
    SHARE_WIDTH = 7,
    NUMBER_WIDTH = 8,
    LEAST_WIDTH_FOR_ALL = 60,
    LEAST_WIDTH_FOR_HISTORY = 100,
    LONG_OPEN_NS = 1000 * 1000 * 1000,
};

/* A row of one entry's table, or an operation or a wait that has not ended. */
struct part {
    const struct gt_top_entry *entry;
    const struct gt_live_row *row; /* NULL for what has not ended */
    uint64_t age_ns;               /* of that */
    size_t previous;               /* 1 + the index of the same name's previous part, or 0 */
};

struct row {
    const char *name;
    struct gt_amount amount;
    uint64_t estimated_ns;
    bool may_lack_time;
    size_t last_part; /* like `previous` */
};

struct ranking {
    struct gt_names names;
    struct row *rows;
    struct part *parts;
    size_t row_capacity, part_count, part_capacity;
    uint64_t covered_ns; /* what the shares are of */
    size_t table_count;  /* the entries that have a part in that */
};

static struct gt_amount amount_of(const struct part *part, struct gt_seconds seconds) {
    struct gt_seconds own = gt_top_entry_seconds(part->entry, seconds);
    if (!part->row) {
        const struct gt_live_process *process = part->entry->process;
        uint64_t since_ns = gt_saturating_sub(process->alive_ns, part->age_ns);
        return (struct gt_amount){
            0, gt_live_recent_since_ns(process, since_ns, own.ago_s, own.length_s)};
    }
    return gt_live_row_recent(part->row, own.ago_s, own.length_s);
}

/* A process's first and last seconds may be shorter than the others. */
static double share_of(const struct part *part, struct gt_seconds seconds) {
    struct gt_seconds own = gt_top_entry_seconds(part->entry, seconds);
    uint64_t covered_ns = gt_top_entry_recorded_ns(part->entry, own);
    return covered_ns ? (double)amount_of(part, seconds).ns / (double)covered_ns : NAN;
}

static void add_part(struct ranking *ranking, const struct gt_top_frame *frame, const char *text,
                     struct part part) {
    struct gt_amount amount = amount_of(&part, frame->window);
    if (!amount.count && !amount.ns) {
        return;
    }
    const struct gt_name *name = gt_names_add(&ranking->names, text);
    ranking->rows =
        gt_reserve(ranking->rows, &ranking->row_capacity, name->index + 1, sizeof *ranking->rows);
    ranking->parts =
        gt_reserve(ranking->parts, &ranking->part_capacity, ranking->part_count + 1, sizeof part);
    struct row *row = &ranking->rows[name->index];
    part.previous = row->last_part;
    ranking->parts[ranking->part_count++] = part;
    row->last_part = ranking->part_count;
    row->name = name->text;
    row->amount.count += amount.count;
    row->amount.ns += amount.ns;
    /* Only a row's total says how much of it is estimated, and the mode may have changed since. */
    enum gt_certainty of_gpu = part.entry->reading.of_times;
    if (!part.row) {
        row->may_lack_time = true;
    } else if (frame->view->table != GT_TOP_WAITS) {
        bool is_estimate = part.entry->reading.has_estimates &&
                           gt_certainty_of_time(part.row->total.ns, part.row->estimated_ns);
        row->estimated_ns += is_estimate ? amount.ns : 0;
        row->may_lack_time |= of_gpu == GT_AT_LEAST && part.row->lacks_times;
    }
}

/* What hangs is in no sum yet, though it may fill the whole window. */
static void add_unfinished(struct ranking *ranking, const struct gt_top_frame *frame,
                           const struct gt_top_entry *entry) {
    const struct gt_live_process *process = entry->process;
    if (frame->view->table == GT_TOP_WAITS) {
        if (process->open_call.is_wait && process->open_call.age_ns >= LONG_OPEN_NS) {
            add_part(ranking, frame, process->open_call.site->text,
                     (struct part){entry, .age_ns = process->open_call.age_ns});
        }
        return;
    }
    for (size_t i = 0; i < entry->gpu->stream_count; i++) {
        const struct gt_live_stream *stream = &entry->gpu->streams[i];
        if (stream->age_ns >= LONG_OPEN_NS && !stream->may_be_later) {
            add_part(ranking, frame,
                     frame->view->table == GT_TOP_LINES ? stream->site->text : stream->operation,
                     (struct part){entry, .age_ns = stream->age_ns});
        }
    }
}

static void collect(struct ranking *ranking, const struct gt_top_frame *frame) {
    for (size_t i = 0; i < frame->chosen.count; i++) {
        const struct gt_top_entry *entry = &frame->chosen.items[i];
        const struct gt_live_table *table = NULL;
        if (frame->view->table == GT_TOP_WAITS) {
            table = i == 0 || entry->is_first ? &entry->process->waits : NULL;
        } else if (entry->gpu) {
            table = frame->view->table == GT_TOP_LINES ? &entry->gpu->lines : &entry->gpu->kernels;
        }
        ranking->covered_ns += table ? entry->reading.covered_ns : 0;
        ranking->table_count += table && entry->reading.covered_ns;
        for (size_t j = 0; table && j <= table->count; j++) {
            const struct gt_live_row *row = j < table->count ? table->rows[j] : table->other;
            add_part(ranking, frame, row->name, (struct part){entry, .row = row});
        }
        if (table) {
            add_unfinished(ranking, frame, entry);
        }
    }
}

static double average_ns(const struct row *row) {
    return row->amount.count ? (double)row->amount.ns / (double)row->amount.count : 0;
}

static int compare_rows(const void *left, const void *right, void *user) {
    const struct gt_view *view = user;
    const struct row *a = view->is_reversed ? right : left;
    const struct row *b = view->is_reversed ? left : right;
    int order = 0;
    if (view->sort == GT_SORT_AVERAGE) {
        order = (average_ns(b) > average_ns(a)) - (average_ns(b) < average_ns(a));
    } else if (view->sort == GT_SORT_TIME) {
        order = gt_compare(b->amount.ns, a->amount.ns);
    }
    if (!order && view->sort != GT_SORT_NAME) {
        order = gt_compare(b->amount.count, a->amount.count);
    }
    return order ? order : strverscmp(a->name, b->name);
}

/* Adds the date of the figures, unless it is today's. */
static void add_date(const struct gt_top_frame *frame) {
    const time_t times[] = {(time_t)(frame->newest_unix_ns / 1000000000) - frame->window.ago_s,
                            time(NULL)};
    char dates[2][16] = {""};
    for (size_t i = 0; i < 2; i++) {
        struct tm parts;
        if (localtime_r(&times[i], &parts)) {
            strftime(dates[i], sizeof *dates, "%F", &parts);
        }
    }
    if (strcmp(dates[0], dates[1]) != 0) {
        gt_canvas_printf(frame->canvas, GT_STYLE_PLAIN, " on %s", dates[0]);
    }
}

/* Shares are of the recorded time. That is less than the window at a process's start and end, and
 * around a pause. */
static void add_recorded_time(const struct gt_top_frame *frame, const struct ranking *ranking) {
    double seconds = (double)ranking->covered_ns / 1e9 / (double)gt_max(ranking->table_count, 1);
    if (seconds > 0 && seconds < frame->window.length_s - 0.005) {
        gt_canvas_printf(frame->canvas, GT_STYLE_PLAIN, " %.*f of", seconds < 1 ? 3 : 2, seconds);
    }
}

static void draw_tabs(const struct gt_top_frame *frame, const struct ranking *ranking,
                      size_t shown) {
    size_t count = ranking->names.count;
    static const char *const titles[GT_TOP_TABLE_COUNT] = {"Kernels", "Lines", "Waits"};
    struct gt_canvas *canvas = frame->canvas;
    const struct gt_view *view = frame->view;
    gt_canvas_line(canvas);
    for (int table = 0; table < GT_TOP_TABLE_COUNT; table++) {
        if (table == (int)view->table) {
            gt_canvas_printf(canvas, GT_STYLE_BOLD, canvas->height ? "[%s]" : " %s,",
                             titles[table]);
        } else if (canvas->height) {
            gt_canvas_printf(canvas, GT_STYLE_FAINT, " %s ", titles[table]);
        }
    }
    add_recorded_time(frame, ranking);
    gt_canvas_printf(canvas, GT_STYLE_PLAIN, " %u s to %s", frame->window.length_s,
                     gt_frame_clock(frame, frame->window.ago_s).text);
    add_date(frame);
    if (shown && shown < count) {
        static const char keys[] = "  PgUp/PgDn";
        gt_canvas_printf(canvas, GT_STYLE_PLAIN, ", rows %zu-%zu of %zu", view->table_top + 1,
                         view->table_top + shown, count);
        gt_canvas_put(
            canvas, GT_STYLE_FAINT,
            canvas->height && gt_canvas_column(canvas) + strlen(keys) <= canvas->width ? keys : "");
    }
}

static size_t history_width(const struct gt_canvas *canvas) {
    return canvas->width >= LEAST_WIDTH_FOR_HISTORY ? gt_min(canvas->width / 5, 40) : 0;
}

/* A narrow screen has only the share, and the column that is sorted by. */
static bool has_column(const struct gt_top_frame *frame, enum gt_top_sort column) {
    return frame->canvas->width >= LEAST_WIDTH_FOR_ALL ||
           (column == frame->view->sort && column != GT_SORT_TIME);
}

static void draw_headings(const struct gt_top_frame *frame) {
    static const char *const headings[GT_SORT_COUNT] = {"Time", "Calls", "Avg", "Name"};
    struct gt_canvas *canvas = frame->canvas;
    const struct gt_view *view = frame->view;
    const char *arrow = view->is_reversed != (view->sort == GT_SORT_NAME)
                            ? (canvas->is_utf8 ? "▲" : "^")
                            : (canvas->is_utf8 ? "▼" : "v");
    gt_canvas_line(canvas);
    gt_canvas_right(canvas, GT_STYLE_HEADING, SHARE_WIDTH, "Share");
    for (enum gt_top_sort column = 0; column < GT_SORT_COUNT; column++) {
        char text[32];
        bool is_sorted = column == view->sort;
        enum gt_style style = is_sorted ? GT_STYLE_CHOSEN : GT_STYLE_HEADING;
        snprintf(text, sizeof text, "%s%s%s", headings[column], is_sorted ? " " : "",
                 is_sorted ? arrow : "");
        if (column == GT_SORT_NAME) {
            if (history_width(canvas)) {
                gt_canvas_left(canvas, GT_STYLE_HEADING, history_width(canvas) + 1, " History");
            }
            gt_canvas_put(canvas, GT_STYLE_HEADING, "  ");
            gt_canvas_put(canvas, style, text);
        } else if (has_column(frame, column)) {
            gt_canvas_right(canvas, style, NUMBER_WIDTH, text);
        }
    }
    gt_canvas_pad(canvas, GT_STYLE_HEADING, canvas->width);
}

static void add_history(const struct gt_top_frame *frame, const struct ranking *ranking,
                        const struct row *row) {
    size_t columns = history_width(frame->canvas);
    struct gt_seconds last = gt_history_end(frame, columns);
    double *values = gt_alloc(columns * sizeof *values);
    for (size_t i = 0; i < columns; i++) {
        struct gt_seconds second = {last.ago_s + (unsigned)(columns - 1 - i), 1};
        values[i] = NAN;
        for (size_t part = row->last_part; part; part = ranking->parts[part - 1].previous) {
            double share = share_of(&ranking->parts[part - 1], second);
            values[i] = isnan(share) ? values[i] : share + fmax(values[i], 0);
        }
    }
    struct gt_chart chart = gt_chart_of(values, columns, GT_CHART_AMOUNTS, GT_STYLE_CHART);
    gt_canvas_put(frame->canvas, GT_STYLE_PLAIN, " ");
    gt_chart_draw(frame->canvas, &chart, 0, 1);
    free(values);
}

static void add_figures(const struct gt_top_frame *frame, const struct ranking *ranking,
                        const struct row *row) {
    struct gt_canvas *canvas = frame->canvas;
    double ns = row->amount.ns ? (double)row->amount.ns : NAN;
    enum gt_certainty sign =
        row->may_lack_time ? GT_AT_LEAST : gt_certainty_of_time(row->amount.ns, row->estimated_ns);
    struct gt_short_text share = {"-"};
    struct gt_short_text cells[GT_SORT_NAME] = {
        [GT_SORT_TIME] = gt_time_text(ns, sign),
        [GT_SORT_CALLS] = gt_metric_text(GT_METRIC_KERNELS, (double)row->amount.count, GT_CERTAIN),
        [GT_SORT_AVERAGE] = gt_time_text(average_ns(row) > 0 ? average_ns(row) : NAN, sign)};
    if (row->amount.count < 10000000) {
        snprintf(cells[GT_SORT_CALLS].text, sizeof share.text, "%" PRIu64, row->amount.count);
    }
    if (row->amount.ns && ranking->covered_ns) {
        double percent = 100 * ns / (double)ranking->covered_ns;
        snprintf(share.text, sizeof share.text, "%s%.*f%%", gt_certainty_sign(sign),
                 percent < 99.95, percent);
    }
    gt_canvas_right(canvas, GT_STYLE_PLAIN, SHARE_WIDTH, share.text);
    for (enum gt_top_sort column = 0; column < GT_SORT_NAME; column++) {
        if (has_column(frame, column)) {
            gt_canvas_right(canvas, GT_STYLE_PLAIN, NUMBER_WIDTH, cells[column].text);
        }
    }
    if (history_width(canvas)) {
        add_history(frame, ranking, row);
    }
    gt_canvas_put(canvas, GT_STYLE_PLAIN, "  ");
}

/* The shortener's ellipsis counts as one character, so in ASCII a ~ stands for it. */
static void add_excerpt(struct gt_canvas *canvas, const char *excerpt) {
    static const char ellipsis[] = "…";
    for (const char *cut; !canvas->is_utf8 && (cut = strstr(excerpt, ellipsis));
         excerpt = cut + strlen(ellipsis)) {
        gt_canvas_printf(canvas, GT_STYLE_PLAIN, "%.*s~", (int)(cut - excerpt), excerpt);
    }
    gt_canvas_put(canvas, GT_STYLE_PLAIN, excerpt);
}

/* Draws rows from the view's top until the canvas has `end` lines. */
static void draw_rows(const struct gt_top_frame *frame, const struct ranking *ranking, size_t end) {
    struct gt_canvas *canvas = frame->canvas;
    size_t top = frame->view->table_top;
    size_t count = gt_min(ranking->names.count - top, end - canvas->count);
    char **names = gt_alloc((count + 1) * sizeof *names);
    struct gt_shortener shortener = {0};
    for (size_t i = 0; i < count; i++) {
        names[i] = gt_canvas_escape(canvas, ranking->rows[top + i].name);
    }
    for (size_t drawn = 0; drawn < count && canvas->count < end; drawn++) {
        gt_canvas_line(canvas);
        add_figures(frame, ranking, &ranking->rows[top + drawn]);
        if (frame->view->shows_whole_names || !canvas->clips) {
            gt_canvas_wrap(canvas, GT_STYLE_PLAIN, names[drawn], SHARE_WIDTH, end);
            continue;
        }
        if (!drawn) {
            shortener.width = gt_max(canvas->width - gt_canvas_column(canvas), 1);
            for (size_t i = 0; i < count; i++) {
                gt_shortener_expect(&shortener, names[i]);
            }
        }
        add_excerpt(canvas, gt_shortener_fit(&shortener, names[drawn]));
    }
    gt_shortener_free(&shortener);
    for (size_t i = 0; i < count; i++) {
        free(names[i]);
    }
    free(names);
}

void gt_ranking_draw(const struct gt_top_frame *frame, size_t lines) {
    struct gt_canvas *canvas = frame->canvas;
    struct gt_view *view = frame->view;
    struct ranking ranking = {0};
    collect(&ranking, frame);
    size_t count = ranking.names.count;
    if (count) {
        qsort_r(ranking.rows, count, sizeof *ranking.rows, compare_rows, view);
    }
    size_t end = canvas->count + lines;
    size_t page = view->shows_whole_names ? 1 : gt_max(gt_saturating_sub(lines, 2), 1);
    long top = (long)view->table_top + view->table_move;
    view->table_top = gt_min(top > 0 ? (size_t)top : 0, gt_saturating_sub(count, page));
    view->table_page = page;
    view->table_move = 0;
    draw_tabs(frame, &ranking, gt_min(page, count));
    if (lines > 2) {
        draw_headings(frame);
    }
    if (count) {
        draw_rows(frame, &ranking, end);
    } else if (canvas->count < end) {
        gt_canvas_line(canvas);
        gt_canvas_put(canvas, GT_STYLE_FAINT, " None has finished in these seconds.");
    }
    gt_names_free(&ranking.names);
    free(ranking.rows);
    free(ranking.parts);
}
