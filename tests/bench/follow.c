/* follow HISTORY_S LINGER_S all|recent OPERAND...
 *
 * Runs a monitor (tools/live/monitor.h) for test_follow.py and follow.py. It answers each line of
 * its input with a line of JSON:
 *
 *     refresh   Refreshes, and gives all the figures.
 *     finish    The same after gt_monitor_finish.
 *     brief     Refreshes, and leaves out the tables and the steps' times. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "tools/base/alloc.h"
#include "tools/base/json.h"
#include "tools/cli/watch.h"
#include "tools/live/monitor.h"

static struct gt_json json;
static unsigned history_s;
static bool is_brief;

static void put_numbers(const char *key, const uint64_t *numbers, size_t count) {
    gt_json_begin_array(&json, key);
    for (size_t i = 0; i < count; i++) {
        gt_json_unsigned(&json, NULL, numbers[i]);
    }
    gt_json_end(&json);
}

static void put_amount(const char *key, struct gt_amount amount) {
    put_numbers(key, (const uint64_t[]){amount.count, amount.ns}, 2);
}

static void put_table(const char *key, const struct gt_live_table *table) {
    gt_json_begin_array(&json, key);
    for (size_t i = 0; !is_brief && i <= table->count; i++) {
        const struct gt_live_row *row = i < table->count ? table->rows[i] : table->other;
        gt_json_begin_object(&json, NULL);
        gt_json_name(&json, "name", row->name);
        put_amount("total", row->total);
        put_amount("recent", gt_live_row_recent(row, 0, history_s));
        gt_json_end(&json);
    }
    gt_json_end(&json);
}

static void put_figures(const char *key, struct gt_gpu_figures figures) {
    static const char *const classes[] = {"kernel", "copy", "memset", "collective"};
    gt_json_begin_object(&json, key);
    put_numbers("uses", figures.use_ns, GT_USE_COUNT);
    put_numbers("copy_bytes", figures.copy_bytes, GT_DIRECTION_COUNT);
    put_numbers("collectives", (uint64_t[]){figures.collective_calls, figures.collective_bytes}, 2);
    for (int i = 0; i < GT_CLASS_COUNT; i++) {
        put_amount(classes[i], figures.work[i]);
    }
    gt_json_unsigned(&json, "estimated_ns", figures.estimated_ns);
    gt_json_unsigned(&json, "untimed_ops", figures.untimed_ops);
    gt_json_unsigned(&json, "memory_bytes", figures.memory_bytes);
    gt_json_end(&json);
}

static void put_gpu(const struct gt_live_gpu *gpu) {
    gt_json_begin_object(&json, NULL);
    put_figures("total", gpu->total);
    put_figures("recent", gt_live_gpu_recent(gpu, 0, history_s));
    put_table("kernels", &gpu->kernels);
    put_table("lines", &gpu->lines);
    gt_json_begin_array(&json, "streams");
    for (size_t i = 0; i < gpu->stream_count; i++) {
        const struct gt_live_stream *at = &gpu->streams[i];
        gt_json_begin_object(&json, NULL);
        gt_json_name(&json, "operation", at->operation);
        gt_json_name(&json, "site", at->site->text);
        gt_json_unsigned(&json, "age_ns", at->age_ns);
        gt_json_bool(&json, "is_stuck", at->is_stuck);
        gt_json_end(&json);
    }
    gt_json_end(&json);
    gt_json_end(&json);
}

/* The durations of a process's steps since the last answer. */
struct steps {
    uint64_t *ns;
    size_t count, capacity;
};

static void note_step(void *user, struct gt_live_process *process, uint64_t ns) {
    struct steps *steps = process->user = process->user ? process->user : gt_alloc(sizeof *steps);
    (void)user;
    if (!is_brief) {
        steps->ns = gt_reserve(steps->ns, &steps->capacity, steps->count + 1, sizeof ns);
        steps->ns[steps->count++] = ns;
    }
}

static void forget_steps(void *user, struct gt_live_process *process) {
    struct steps *steps = process->user;
    (void)user;
    free(steps ? steps->ns : NULL);
    free(steps);
    process->user = NULL;
}

static void put_process(struct gt_live_process *process) {
    static const char *const states[] = {
        [GT_LIVE_RUNNING] = "running", [GT_LIVE_SILENT] = "silent", [GT_LIVE_EXITED] = "exited",
        [GT_LIVE_EXECED] = "execed",   [GT_LIVE_SAVED] = "saved",   [GT_LIVE_KILLED] = "killed",
    };
    const struct steps *steps = process->user;
    gt_json_begin_object(&json, NULL);
    gt_json_unsigned(&json, "pid", process->member->pid);
    gt_json_name(&json, "job", process->job);
    gt_json_name(&json, "label", process->member->label);
    gt_json_string(&json, "state", states[process->state]);
    gt_json_unsigned(&json, "code", process->code);
    gt_json_unsigned(&json, "mode", process->mode);
    gt_json_bool(&json, "is_paused", process->is_paused);
    gt_json_bool(&json, "is_stuck", process->is_stuck);
    gt_json_bool(&json, "has_losses", process->has_losses);
    gt_json_unsigned(&json, "from_ns", process->from_ns);
    gt_json_unsigned(&json, "until_ns", process->until_ns);
    gt_json_unsigned(&json, "errors", process->total.errors);
    gt_json_name(&json, "open_call", process->open_call.function);
    gt_json_name(&json, "step_beginning", process->step_beginning);
    put_amount("steps", process->total.steps);
    put_numbers("new_steps", steps ? steps->ns : NULL, steps ? steps->count : 0);
    put_table("waits", &process->waits);
    gt_json_begin_array(&json, "gpus");
    for (size_t i = 0; i < process->gpu_count; i++) {
        put_gpu(process->gpus[i]);
    }
    gt_json_end(&json);
    gt_json_end(&json);
    forget_steps(NULL, process);
}

static uint64_t ns_of(struct timeval time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

static void answer(const struct gt_monitor *monitor) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    gt_json_clear(&json);
    gt_json_begin_object(&json, NULL);
    gt_json_unsigned(&json, "cpu_ns", ns_of(usage.ru_utime) + ns_of(usage.ru_stime));
    gt_json_name(&json, "problem", gt_monitor_problem(monitor));
    gt_json_begin_array(&json, "processes");
    for (size_t i = 0; i < gt_monitor_count(monitor); i++) {
        put_process(gt_monitor_process(monitor, i));
    }
    gt_json_end(&json);
    gt_json_end(&json);
    puts(gt_builder_text(&json.text));
    fflush(stdout);
}

int main(int count, char **arguments) {
    struct gt_error error;
    char order[16];
    if (count < 5) {
        fputs("usage: follow HISTORY_S LINGER_S all|recent OPERAND...\n", stderr);
        return 2;
    }
    struct gt_string_list operands = {.items = arguments + 4, .count = (size_t)count - 4};
    struct gt_watch *watch = gt_watch_new("follow", &operands, &error);
    if (!watch) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    history_s = (unsigned)strtoul(arguments[1], NULL, 10);
    struct gt_monitor *monitor = gt_monitor_new(
        &(struct gt_monitor_options){.list = gt_watch_list,
                                     .list_user = watch,
                                     .history_s = history_s,
                                     .skips_past = *arguments[3] == 'r',
                                     .step = note_step,
                                     .forget = forget_steps,
                                     .linger_s = (unsigned)strtoul(arguments[2], NULL, 10)});
    while (fgets(order, sizeof order, stdin)) {
        is_brief = *order == 'b';
        (*order == 'f' ? gt_monitor_finish : gt_monitor_refresh)(monitor);
        answer(monitor);
    }
    gt_monitor_free(monitor);
    gt_watch_free(watch);
    gt_json_free(&json);
    return 0;
}
