#include "preload/process/live_settings.h"

#include <stdio.h>
#include <unistd.h>

#include "preload/base/config.h"
#include "preload/output/control_channel.h"
#include "preload/output/queue.h"
#include "preload/record/window.h"

struct setting {
    uint64_t value, lasting, started;
    uint64_t until_ns; /* when `lasting` returns, or GT_NEVER */
};

/* After gt_live_settings_start, only the control thread uses these. */
static struct setting settings[GT_SETTINGS];
static struct gt_rec_mode recorded; /* the settings in force; `id` is 0 until one has changed */

static bool has_thread; /* the writer's */
static struct gt_wakeup wakeup;

/* Without a schedule, to follow it is to record. */
static uint64_t as_meant(enum gt_setting setting, uint64_t value) {
    return setting == GT_SETTING_RECORDING && value == GT_RECORDING_SCHEDULED &&
                   !gt_window_has_schedule()
               ? GT_RECORDING_ON
               : value;
}

/* As with the options, no stacks means no Python stacks either. */
static bool takes_python_stacks(void) {
    return settings[GT_SETTING_PYTHON].value &&
           settings[GT_SETTING_BACKTRACE].value != GT_BACKTRACE_NONE;
}

static struct gt_rec_mode present_mode(void) {
    struct gt_rec_mode mode = {.timing_mode = settings[GT_SETTING_TIMING].value,
                               .backtrace = settings[GT_SETTING_BACKTRACE].value,
                               .python = takes_python_stacks(),
                               .recording = settings[GT_SETTING_RECORDING].value};
    for (unsigned i = 0; i < GT_SETTINGS; i++) {
        mode.changed |= (uint64_t)(settings[i].value != settings[i].started) << i;
    }
    return mode;
}

/* The record is queued before the change, so that a reader has it before any call that it
 * concerns. libunwind is not loaded for stacks that are turned on here, because the program might
 * fork in the middle of that. */
static void put_into_force(bool restarts_schedule) {
    struct gt_record record = {GT_REC_MODE, .mode = present_mode()};
    struct gt_rec_mode *mode = &record.mode;
    bool switches_recording = mode->recording != recorded.recording || restarts_schedule;
    if (mode->timing_mode != recorded.timing_mode || mode->backtrace != recorded.backtrace ||
        mode->changed != recorded.changed || mode->recording != recorded.recording) {
        mode->host_ns = gt_now_ns();
        gt_define(&record);
        gt_retire(recorded.id);
        recorded = *mode;
    }
    gt_config.mode = (enum gt_timing_mode)mode->timing_mode;
    gt_config.backtrace = (enum gt_backtrace)mode->backtrace;
    gt_config.tracks_python = mode->python;
    if (switches_recording) {
        gt_window_switch((enum gt_recording)mode->recording, restarts_schedule);
    }
}

/* Gates need a calibration, which needs a context in which the program has queued nothing yet. */
static enum gt_refusal refusal_of(const struct gt_control_request *request) {
    static const uint64_t counts[GT_SETTINGS] = {
        [GT_SETTING_TIMING] = GT_MODE_COUNT,
        [GT_SETTING_BACKTRACE] = GT_BACKTRACE_ALL + 1,
        [GT_SETTING_PYTHON] = 2,
        [GT_SETTING_RECORDING] = GT_RECORDING_SCHEDULED + 1,
    };
    bool is_known = !(request->flags & ~(uint64_t)(GT_CONTROL_RESET | GT_CONTROL_RESTART_SCHEDULE));
    for (unsigned i = 0; i < GT_SETTINGS; i++) {
        is_known &= request->values_plus_1[i] <= counts[i];
    }
    if (!is_known) {
        return GT_REFUSED_UNKNOWN;
    }
    return request->values_plus_1[GT_SETTING_TIMING] == GT_MODE_PRECISE + 1 &&
                   gt_config.started_mode != GT_MODE_PRECISE
               ? GT_REFUSED_NO_GATES
               : GT_REFUSED_NOTHING;
}

static void change(struct setting *setting, uint64_t value, uint64_t for_ns, uint64_t now_ns) {
    if (!for_ns) {
        for_ns = value == setting->started ? GT_FOREVER : GT_DEFAULT_CHANGE_NS;
    }
    setting->value = value;
    if (for_ns >= GT_NEVER - now_ns) {
        setting->lasting = value;
    }
    setting->until_ns = value == setting->lasting ? GT_NEVER : now_ns + for_ns;
}

static void describe(struct gt_control_reply *reply, uint64_t now_ns) {
    reply->pid = (uint64_t)getpid();
    reply->rank_plus_1 = gt_config.rank_plus_1;
    reply->is_recording = gt_window_poll(gt_now_ns());
    snprintf(reply->host, sizeof reply->host, "%s", gt_config.host);
    for (unsigned i = 0; i < GT_SETTINGS; i++) {
        const struct setting *setting = &settings[i];
        reply->settings[i] = (struct gt_setting_state){
            .value = setting->value,
            .lasting = setting->lasting,
            .started = setting->started,
            .left_ns = setting->until_ns == GT_NEVER ? 0 : setting->until_ns - now_ns};
    }
}

/* Ends the changes whose time is up. */
static void expire(uint64_t now_ns) {
    for (struct setting *setting = settings; setting < settings + GT_SETTINGS; setting++) {
        if (setting->until_ns <= now_ns) {
            change(setting, setting->lasting, GT_FOREVER, now_ns);
        }
    }
}

static void obey(const struct gt_control_request *request, struct gt_control_reply *reply) {
    uint64_t now_ns = gt_now_ns();
    expire(now_ns);
    reply->refusal = refusal_of(request);
    for (unsigned i = 0; i < GT_SETTINGS && !reply->refusal; i++) {
        if (request->flags & GT_CONTROL_RESET) {
            change(&settings[i], settings[i].started, GT_FOREVER, now_ns);
        }
        if (request->values_plus_1[i]) {
            change(&settings[i], as_meant(i, request->values_plus_1[i] - 1), request->for_ns,
                   now_ns);
        }
    }
    put_into_force(!reply->refusal && request->flags & GT_CONTROL_RESTART_SCHEDULE);
    describe(reply, now_ns);
}

static void *serve(void *unused) {
    gt_become_background("gtrace-control");
    for (;;) {
        gt_control_channel_serve(obey);
        uint64_t now_ns = gt_now_ns();
        uint64_t wait_ns = GT_DEFAULT_CHANGE_NS;
        expire(now_ns);
        put_into_force(false);
        for (unsigned i = 0; i < GT_SETTINGS; i++) {
            uint64_t left_ns = settings[i].until_ns - now_ns;
            wait_ns = left_ns < wait_ns ? left_ns : wait_ns;
        }
        gt_wakeup_wait(&wakeup, wait_ns);
    }
    return unused;
}

static bool wake(void) {
    has_thread = has_thread || gt_start_thread(serve) == 0;
    gt_wakeup_post(&wakeup);
    return has_thread;
}

void gt_live_settings_start(void) {
    static bool is_inherited;
    struct setting *recording = &settings[GT_SETTING_RECORDING];
    uint64_t unpaused = as_meant(GT_SETTING_RECORDING, GT_RECORDING_SCHEDULED);
    const uint64_t started[GT_SETTINGS] = {
        [GT_SETTING_TIMING] = gt_config.mode,
        [GT_SETTING_BACKTRACE] = gt_config.backtrace,
        [GT_SETTING_PYTHON] = gt_config.wants_python,
        [GT_SETTING_RECORDING] = gt_config.starts_paused ? GT_RECORDING_PAUSED : unpaused,
    };
    uint64_t first = is_inherited ? recording->lasting : started[GT_SETTING_RECORDING];
    if (gt_config.starts_paused && *gt_config.resume_file) {
        first = access(gt_config.resume_file, F_OK) == 0 ? unpaused : GT_RECORDING_PAUSED;
    }
    for (unsigned i = 0; i < GT_SETTINGS; i++) {
        settings[i] = (struct setting){started[i], started[i], started[i], GT_NEVER};
    }
    /* A trace without a MODE record is taken not to be paused. */
    recording->value = recording->started = unpaused;
    recorded = present_mode();
    recording->started = started[GT_SETTING_RECORDING];
    recording->value = recording->lasting = first;
    put_into_force(false);
    if (is_inherited || gt_config.starts_paused) {
        gt_window_switch((enum gt_recording)first, false);
    }
    is_inherited = true;
    has_thread = false;
    gt_control_channel_open(wake);
}
