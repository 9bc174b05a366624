/* `gtrace top`: shows what a running job's GPUs are doing. tools/top/ draws the frames. */
#include <stdlib.h>
#include <strings.h>

#include "formats/util/parse_duration.h"
#include "tools/base/terminal.h"
#include "tools/base/text.h"
#include "tools/cli/command.h"
#include "tools/cli/find_pids.h"
#include "tools/cli/watch.h"
#include "tools/symbols/own_packages.h"
#include "tools/top/frame.h"
#include "tools/top/screen.h"

enum {
    WINDOW_S = 10,
    HISTORY_S = 180,
    LONGEST_WINDOW_S = 600,
    LINGER_S = 60,
    PRINTED_ROWS = 20,
    PRINTED_WIDTH = 100,
    /* Going through every process's open files takes a while on a busy host. */
    REFRESHES_PER_SEARCH = 3,
};

static const char help_text[] =
    "usage: gtrace top [OPTION]... [TRACE|DIRECTORY|PID]...\n"
    "Watches a running job: each process's and GPU's busy share, step time, copy rates and\n"
    "memory, and its kernels, lines or waits. It flags a stream that has stopped. Without an\n"
    "operand, it shows all your traced processes. Press ? for the keys, and q to quit.\n\n"
    "      --once              print one frame as text, as it does to a file or a pipe\n"
    "      --last DURATION     the window of the figures, from 1s to 10m (10s)\n"
    "      --table kernels|lines|waits\n"
    "      --sort time|calls|avg|name\n"
    "      --rows N            the most rows of a printed table (20)\n"
    "      --step-range NAME   begin each step with this range\n"
    "      --own-packages NAME,...  let sites be lines of these installed Python packages\n\n"
    "Examples:\n"
    "  gtrace top traces/\n"
    "  gtrace top --once --last 1m --table lines report1.gtrace\n";

struct choices {
    bool help, once;
    const char *last, *table, *sort, *rows, *step_range;
};

static bool parse_word(const char *option, const char *text, const char *const *words, int count,
                       int *index, struct gt_error *error) {
    struct gt_builder list = {0};
    *index = text ? -1 : 0;
    for (int i = 0; text && i < count; i++) {
        *index = strcasecmp(text, words[i]) == 0 ? i : *index;
        gt_builder_printf(&list, "%s%s", !i ? "" : i + 1 < count ? ", " : " or ", words[i]);
    }
    bool ok = *index >= 0 ||
              gt_fail(error, GT_ERROR_USAGE, "--%s takes %s, not '%s'", option, list.data, text);
    gt_builder_free(&list);
    return ok;
}

static bool make_view(const struct choices *choices, struct gt_view *view, struct gt_error *error) {
    const int64_t second_ns = 1000000000;
    int64_t window_ns = WINDOW_S * second_ns;
    if (choices->last &&
        (!gt_parse_duration(choices->last, strlen(choices->last), second_ns, &window_ns) ||
         window_ns <= 0 || window_ns > LONGEST_WINDOW_S * second_ns)) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "--last takes a duration from 1s to 10m, not '%s'; gtrace stats takes any",
                       choices->last);
    }
    char *end = "";
    long rows = choices->rows ? strtol(choices->rows, &end, 10) : PRINTED_ROWS;
    if (*end || rows < 1) {
        return gt_fail(error, GT_ERROR_USAGE, "--rows takes a number from 1, not '%s'",
                       choices->rows);
    }
    int table;
    int sort;
    if (!parse_word("table", choices->table, gt_top_table_names, GT_TOP_TABLE_COUNT, &table,
                    error) ||
        !parse_word("sort", choices->sort, gt_top_sort_names, GT_SORT_COUNT, &sort, error)) {
        return false;
    }
    unsigned window_s = (unsigned)gt_div_round_up((uint64_t)window_ns, (uint64_t)second_ns);
    *view = (struct gt_view){.history_s = (unsigned)gt_max(HISTORY_S, window_s),
                             .most_rows = gt_min((uint64_t)rows, INT32_MAX),
                             .window_s = window_s,
                             .table = (enum gt_top_table)table,
                             .sort = (enum gt_top_sort)sort};
    return true;
}

static void list_own_traces(void *user, struct gt_names *paths) {
    unsigned *refreshes = user;
    if ((*refreshes)++ % REFRESHES_PER_SEARCH == 0) {
        gt_find_running_traces(paths);
    }
}

static bool print_frame(struct gt_monitor *monitor, struct gt_view *view, struct gt_error *error) {
    gt_monitor_refresh(monitor);
    gt_monitor_finish(monitor);
    const char *problem = gt_monitor_problem(monitor);
    if (!gt_monitor_count(monitor)) {
        return problem        ? gt_fail(error, GT_ERROR_FILE, "%s", problem)
               : *view->title ? gt_fail(error, GT_ERROR_FILE, "%s has no traces yet", view->title)
                              : gt_fail(error, GT_ERROR_FILE,
                                        "none of your processes is writing a trace; name a trace, "
                                        "or start a program with gtrace record");
    }
    size_t width = gt_terminal_width(stdout);
    struct gt_canvas canvas = {.width = width ? width : PRINTED_WIDTH,
                               .clips = width > 0,
                               .is_utf8 = gt_canvas_set_locale()};
    gt_frame_draw(&canvas, view, monitor);
    gt_canvas_print(&canvas, stdout);
    gt_canvas_free(&canvas);
    return true;
}

static bool top(const struct choices *choices, const struct gt_string_list *operands,
                struct gt_exit *program_exit, struct gt_error *error) {
    struct gt_view view = {0};
    struct gt_watch *watch = NULL;
    if (!make_view(choices, &view, error) ||
        (operands->count && !(watch = gt_watch_new("top", operands, error)))) {
        return false;
    }
    struct gt_builder title = {0};
    for (size_t i = 0; i < operands->count; i++) {
        gt_builder_printf(&title, "%s%s", i ? " " : "", operands->items[i]);
    }
    view.title = gt_builder_text(&title);
    view.step_range = choices->step_range;
    unsigned refreshes = 0;
    struct gt_monitor *monitor = gt_monitor_new(&(struct gt_monitor_options){
        .list = watch ? gt_watch_list : list_own_traces,
        .list_user = watch ? (void *)watch : &refreshes,
        .history_s = view.history_s,
        .skips_past = true,
        .linger_s = LINGER_S,
        .step_range = choices->step_range,
    });
    bool ok = choices->once || !gt_screen_is_possible()
                  ? print_frame(monitor, &view, error)
                  : gt_screen_run(monitor, &view, &program_exit->signal, error);
    gt_monitor_free(monitor);
    gt_watch_free(watch);
    gt_builder_free(&title);
    return ok;
}

static bool run(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    struct choices choices = {0};
    const struct gt_option options[] = {
        {"help", 'h', .on = &choices.help},
        {"once", 0, .on = &choices.once},
        {"last", 0, .value = &choices.last},
        {"table", 0, .value = &choices.table},
        {"sort", 0, .value = &choices.sort},
        {"rows", 0, .value = &choices.rows},
        {"step-range", 0, .value = &choices.step_range},
        {"own-packages", 0, .take = gt_own_packages_add},
        {0},
    };
    struct gt_string_list operands = {0};
    bool ok = gt_options_parse("top", options, arguments, &operands, error);
    if (ok && choices.help) {
        fputs(help_text, stdout);
    } else if (ok) {
        ok = top(&choices, &operands, program_exit, error);
    }
    gt_string_list_free(&operands);
    return ok;
}

const struct gt_command gt_top_command = {"top", "watch a running job", run};
