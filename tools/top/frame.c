#include "tools/top/frame.h"

#include <stdlib.h>
#include <string.h>

#include "formats/settings/settings.h"
#include "tools/top/panels.h"

enum panel {
    HEADING,
    FLAGS,
    LIST,
    STRIP,
    HISTORIES,
    RANKING,
    KEYS,
    PANEL_COUNT,
};

enum {
    FLAG_INDENT = 4,
    TALLEST_HISTORIES = GT_HISTORY_LINES + 9,
};

/* While there are lines left, each row in turn brings a panel up to that many, if it wants them. */
static const struct {
    enum panel panel;
    size_t lines;
} grants[] = {
    /* clang-format off */
    {LIST, 1}, {HEADING, 1}, {FLAGS, 1}, {LIST, 2}, {KEYS, 1}, {FLAGS, 2},
    {HISTORIES, 3}, {LIST, 3}, {FLAGS, 4}, {RANKING, 4},
    {HISTORIES, 4}, {LIST, 5}, {STRIP, 2}, {RANKING, 6}, {LIST, 6},
    {HISTORIES, GT_HISTORY_LINES}, {RANKING, 8},
    {HISTORIES, GT_HISTORY_LINES + 3}, {LIST, 10}, {RANKING, 12}, {FLAGS, 8},
    {HISTORIES, GT_HISTORY_LINES + 6}, {LIST, 18}, {RANKING, 17}, {FLAGS, 16},
    {HISTORIES, TALLEST_HISTORIES}, {LIST, SIZE_MAX}, {RANKING, SIZE_MAX},
    /* clang-format on */
};

/* Returns the number of processes in each state, and their timing modes. */
static void describe_job(const struct gt_top_frame *frame, struct gt_builder *states,
                         struct gt_builder *modes) {
    static const char *const words[] = {"running", "stuck", "silent", "paused",
                                        "exited",  "saved", "killed"};
    size_t counts[sizeof words / sizeof *words] = {0};
    bool has_mode[GT_MODE_COUNT] = {0};
    bool is_simulated = false;
    for (size_t i = 0; i < frame->all.count; i++) {
        const struct gt_live_process *process = frame->all.items[i].process;
        const bool is_so[] = {true,
                              process->is_stuck,
                              process->state == GT_LIVE_SILENT,
                              process->is_paused && !process->is_stuck,
                              gt_live_has_ended(process),
                              process->state == GT_LIVE_SAVED,
                              process->state == GT_LIVE_KILLED};
        size_t last = sizeof is_so / sizeof *is_so - 1;
        while (!is_so[last]) {
            last--;
        }
        counts[last] += frame->all.items[i].is_first;
        has_mode[process->mode % GT_MODE_COUNT] = true;
        is_simulated |= process->is_simulated;
    }
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (counts[i]) {
            gt_builder_printf(states, "%s%zu %s", states->size ? ", " : "", counts[i], words[i]);
        }
    }
    for (enum gt_timing_mode mode = 0; mode < GT_MODE_COUNT; mode++) {
        if (has_mode[mode]) {
            gt_builder_printf(modes, "%s%s", modes->size ? ", " : "timing: ",
                              gt_setting_word(GT_SETTING_TIMING, mode));
        }
    }
    gt_builder_put(modes, is_simulated ? " (simulated GPU)" : "");
}

/* The title gets what room the rest leaves. */
static void draw_heading(const struct gt_top_frame *frame) {
    enum {
        LEAST_TITLE_WIDTH = 8
    };
    struct gt_canvas *canvas = frame->canvas;
    struct gt_builder states = {0};
    struct gt_builder modes = {0};
    struct gt_builder title = {0};
    const char *frozen = frame->view->is_frozen ? "FROZEN  " : "";
    describe_job(frame, &states, &modes);
    gt_builder_printf(&title, "gtrace top%s%s", *frame->view->title ? " " : "", frame->view->title);
    size_t room = gt_saturating_sub(canvas->width, strlen(frozen) + states.size + modes.size + 4);
    gt_canvas_line(canvas);
    gt_canvas_put(canvas, GT_STYLE_WARNING, frozen);
    if (room >= LEAST_TITLE_WIDTH || !canvas->clips) {
        size_t width = gt_canvas_measure(canvas, title.data);
        gt_canvas_left(canvas, GT_STYLE_BOLD, canvas->clips ? gt_min(width, room) : width,
                       title.data);
        gt_canvas_put(canvas, GT_STYLE_PLAIN, "  ");
    }
    gt_canvas_printf(canvas, GT_STYLE_PLAIN, "%s  %s", gt_builder_text(&states),
                     gt_builder_text(&modes));
    gt_builder_free(&states);
    gt_builder_free(&modes);
    gt_builder_free(&title);
}

static void draw_flag(struct gt_canvas *canvas, enum gt_style style, const char *text,
                      size_t lines) {
    size_t end = canvas->count + lines;
    gt_canvas_line(canvas);
    gt_canvas_put(canvas, style, "! ");
    gt_canvas_wrap(canvas, style, text, FLAG_INDENT, end);
}

/* Each flag may take two lines, or more on a narrow screen. The gravest are served first. */
static void draw_flags(struct gt_canvas *canvas, const struct gt_flags *flags, const char *problem,
                       size_t lines) {
    size_t end = canvas->count + lines;
    size_t each = gt_max(gt_div_round_up(160, canvas->width), 2);
    for (size_t i = 0; i < flags->count && canvas->count < end; i++) {
        size_t room = end - canvas->count;
        size_t left = flags->count - i;
        if (i > 1 && room == 1 && left > 1) {
            gt_canvas_line(canvas);
            gt_canvas_printf(canvas, GT_STYLE_WARNING, "! and %zu more flags; --once prints all",
                             left);
        } else {
            draw_flag(canvas, gt_flag_is_alarm(flags->items[i]) ? GT_STYLE_ALARM : GT_STYLE_WARNING,
                      flags->items[i]->text.data, gt_min(room, each));
        }
    }
    if (problem && canvas->count < end) {
        draw_flag(canvas, GT_STYLE_WARNING, problem, gt_min(end - canvas->count, each));
    }
}

static size_t flag_lines(const struct gt_top_frame *frame, const char *problem) {
    const struct gt_canvas *canvas = frame->canvas;
    struct gt_canvas trial = {
        .width = canvas->width, .clips = canvas->clips, .is_utf8 = canvas->is_utf8};
    draw_flags(&trial, &frame->flags, problem, INT32_MAX);
    size_t lines = trial.count;
    gt_canvas_free(&trial);
    return lines;
}

/* Shows as many keys as fit, but always the first two. */
static void draw_keys(struct gt_canvas *canvas, const struct gt_view *view) {
    const char *const keys[][2] = {
        {"q", "quit"},
        {"?", "help"},
        {"Space", view->is_frozen ? "thaw" : "freeze"},
        {"Tab", "table"},
        {"s", "sort"},
        {canvas->is_utf8 ? "↑↓" : "Up/Dn", view->has_one_entry ? "scroll" : "process"},
        {canvas->is_utf8 ? "←→" : "Lt/Rt", "time"},
        {"+-", "window"},
        {"p", view->shows_only_processes ? "back" : "list"},
        {"n", "names"},
        {"r", "reverse"},
    };
    while (canvas->count + 1 < canvas->height) {
        gt_canvas_line(canvas);
    }
    gt_canvas_line(canvas);
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        size_t width = gt_canvas_measure(canvas, keys[i][0]) + 1 + strlen(keys[i][1]);
        if (i > 1 && gt_canvas_column(canvas) + width > canvas->width) {
            break;
        }
        gt_canvas_put(canvas, GT_STYLE_CHOSEN, keys[i][0]);
        gt_canvas_printf(canvas, GT_STYLE_PLAIN, " %s ", keys[i][1]);
    }
}

static void draw_help(struct gt_canvas *canvas) {
    static const char *const rows[][2] = {
        {"Up, Down", "choose a process and GPU, or all"},
        {"Tab, 1 2 3", "show kernels, lines, or the host's waits"},
        {"s, r", "sort by the next column; reverse the order"},
        {"PgUp, PgDn", "scroll the table; also j, k, Home and End"},
        {"+, -", "lengthen or shorten the window, which ^^^ marks under the charts"},
        {"Left, Right", "move the window back to an incident, and forward again"},
        {"Space", "freeze the screen, or go on"},
        {"p", "show only the processes and flags, or go back"},
        {"n", "show names in full, or shortened"},
        {"Esc", "go back to the present and to all processes"},
        {"q", "quit"},
        {"", ""},
        {"Busy, Comm", "the share of time with any work; with collectives alone"},
        {"Step", "the mean time of an iteration of the main loop"},
        {"Each", "each process's busy share, without collectives"},
        {"Share", "a row's time as a share of the window"},
        {"~", "an estimate: some operations have no exact time"},
        {">", "a figure that is too low: some time is not known yet"},
        {"", ""},
        {"", "Any key goes back."},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows && canvas->count < canvas->height; i++) {
        gt_canvas_line(canvas);
        gt_canvas_printf(canvas, GT_STYLE_BOLD, " %-12s", rows[i][0]);
        gt_canvas_put(canvas, GT_STYLE_PLAIN, rows[i][1]);
    }
}

static void share_lines(const struct gt_top_frame *frame, const char *problem,
                        size_t lines[PANEL_COUNT]) {
    bool is_whole = !frame->view->shows_only_processes;
    size_t left = frame->canvas->height;
    const size_t wanted[PANEL_COUNT] = {
        [HEADING] = 1,
        [FLAGS] = flag_lines(frame, problem),
        [LIST] = gt_list_lines(frame),
        [STRIP] = left ? gt_strip_lines(frame) : 0,
        [HISTORIES] = is_whole ? (left ? TALLEST_HISTORIES : GT_HISTORY_LINES + 3) : 0,
        [RANKING] = is_whole ? (left ? left : frame->view->most_rows + 2) : 0,
        [KEYS] = left > 0,
    };
    if (!left) {
        memcpy(lines, wanted, sizeof wanted);
    }
    for (size_t i = 0; left && i < sizeof grants / sizeof *grants; i++) {
        size_t *own = &lines[grants[i].panel];
        size_t more = gt_min(gt_min(grants[i].lines, wanted[grants[i].panel]) - *own, left);
        /* These panels would show nothing but a title in one line. */
        if (*own + more > 1 || (grants[i].panel != HISTORIES && grants[i].panel != RANKING)) {
            *own += more;
            left -= more;
        }
    }
}

/* A printed frame has an empty line between its panels. */
static bool begin_panel(struct gt_canvas *canvas, size_t lines) {
    if (lines && !canvas->height) {
        gt_canvas_line(canvas);
    }
    return lines > 0;
}

static void draw_signs(const struct gt_top_frame *frame) {
    for (enum gt_certainty sign = GT_ESTIMATE; sign <= GT_AT_LEAST; sign++) {
        bool is_used = false;
        for (size_t i = 0; i < frame->all.count; i++) {
            is_used |= frame->all.items[i].reading.of_times == sign;
        }
        if (is_used) {
            gt_canvas_line(frame->canvas);
            gt_canvas_put(frame->canvas, GT_STYLE_PLAIN, gt_certainty_note(sign));
        }
    }
}

static void draw_panels(struct gt_top_frame *frame, const char *problem) {
    struct gt_canvas *canvas = frame->canvas;
    size_t lines[PANEL_COUNT] = {0};
    share_lines(frame, problem, lines);
    if (lines[HEADING]) {
        draw_heading(frame);
    }
    draw_flags(canvas, &frame->flags, problem, lines[FLAGS]);
    begin_panel(canvas, lines[LIST]);
    gt_list_draw(frame, lines[LIST]);
    if (lines[STRIP]) {
        gt_strip_draw(frame, lines[STRIP]);
    }
    if (begin_panel(canvas, lines[HISTORIES])) {
        gt_histories_draw(frame, lines[HISTORIES]);
    }
    if (begin_panel(canvas, lines[RANKING])) {
        gt_ranking_draw(frame, lines[RANKING]);
    }
    if (lines[KEYS]) {
        draw_keys(canvas, frame->view);
    } else if (!canvas->height) {
        draw_signs(frame);
    }
}

static void draw_waiting(struct gt_top_frame *frame, const char *problem) {
    struct gt_canvas *canvas = frame->canvas;
    const char *title = frame->view->title;
    struct gt_builder text = {0};
    gt_builder_printf(&text, "Waiting for %s%s. A trace begins with a program's first GPU call.",
                      *title ? "a trace of " : "a traced process of yours", title);
    gt_canvas_line(canvas);
    gt_canvas_wrap(canvas, GT_STYLE_PLAIN, text.data, 0, canvas->height);
    gt_builder_free(&text);
    draw_flags(canvas, &frame->flags, problem, gt_saturating_sub(canvas->height, canvas->count));
    if (canvas->count < canvas->height) {
        draw_keys(canvas, frame->view);
    }
}

static unsigned oldest_of(const struct gt_top_frame *frame) {
    uint64_t oldest_s = 0;
    for (size_t i = 0; i < frame->all.count; i++) {
        const struct gt_top_entry *entry = &frame->all.items[i];
        uint64_t ns = gt_live_recent_ns(entry->process, 0, frame->view->history_s);
        oldest_s = gt_max(oldest_s, entry->lag_s + gt_div_round_up(ns, 1000000000));
    }
    return (unsigned)gt_min(oldest_s, frame->view->history_s);
}

void gt_frame_draw(struct gt_canvas *canvas, struct gt_view *view,
                   const struct gt_monitor *monitor) {
    struct gt_top_frame frame = {
        .canvas = canvas, .view = view, .window = {view->ago_s, view->window_s}};
    frame.all = gt_top_entries_list(monitor, frame.window, &frame.newest_unix_ns);
    view->oldest_s = oldest_of(&frame);
    gt_flags_find(&frame.flags, frame.all);
    if (view->shows_help) {
        draw_help(canvas);
    } else if (frame.all.count) {
        draw_panels(&frame, gt_monitor_problem(monitor));
    } else {
        draw_waiting(&frame, gt_monitor_problem(monitor));
    }
    gt_flags_free(&frame.flags);
    free(frame.all.items);
}
