#include "tools/session/registry.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "formats/trace/chunk.h"
#include "formats/trace/leftovers.h"
#include "formats/trace/record.h"
#include "tools/base/builder.h"
#include "tools/base/numbers.h"
#include "tools/base/tempfile.h"

enum {
    /* So long can `stop` still save what a killed launcher had collected. */
    ABANDONED_S = 24 * 3600,
    OPEN_DIRECTORIES = 4,
};

/* The directory of all sessions, which is locked while it is open. */
struct registry {
    char *path;
    int fd;
};

uint64_t gt_session_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Hosts and containers may share the temporary directory, but not their pids. */
static char *registry_path(void) {
    char host[HOST_NAME_MAX + 1] = "";
    struct stat pids = {0};
    struct gt_builder path = {0};
    gethostname(host, sizeof host - 1);
    stat("/proc/self/ns/pid", &pids);
    uint64_t place = gt_hash_bytes(gt_hash_bytes(GT_HASH_START, host, strlen(host)), &pids.st_ino,
                                   sizeof pids.st_ino);
    char *directory = realpath(gt_tempfile_directory(), NULL);
    gt_builder_printf(&path, "%s/gtrace-sessions-%ld-%08" PRIx32,
                      directory ? directory : gt_tempfile_directory(), (long)geteuid(),
                      (uint32_t)place);
    free(directory);
    return gt_builder_take(&path);
}

static void lock(int fd) {
    while (flock(fd, LOCK_EX) && errno == EINTR) {
    }
}

/* The umask must not keep the user out. */
static int make_private_directory(const char *path) {
    mode_t mask = umask(0);
    int result = mkdir(path, S_IRWXU);
    umask(mask);
    return result;
}

static int open_private(const char *path, int flags) {
    mode_t mask = umask(0);
    int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    umask(mask);
    return fd;
}

/* Unless it `creates`, a missing directory is no failure, and leaves `fd` at -1. The last to leave
 * removes the directory, so one may be gone by the time that its lock is had. */
static bool open_registry(struct registry *registry, bool creates, struct gt_error *error) {
    *registry = (struct registry){registry_path(), -1};
    for (struct stat found = {0}; !found.st_nlink;) {
        if (registry->fd >= 0) {
            close(registry->fd);
        }
        bool is_there = !creates || make_private_directory(registry->path) == 0 || errno == EEXIST;
        registry->fd = is_there ? open_private(registry->path, O_RDONLY | O_DIRECTORY) : -1;
        if (registry->fd < 0 && is_there && errno == ENOENT) {
            if (!creates) {
                return true;
            }
            continue;
        }
        if (registry->fd < 0 || fstat(registry->fd, &found)) {
            return gt_fail(error, GT_ERROR_FILE,
                           "cannot use %s for sessions: %s; TMPDIR names another place",
                           registry->path, strerror(errno));
        }
        if (found.st_uid != geteuid() || found.st_mode & (S_IRWXG | S_IRWXO)) {
            close(registry->fd);
            registry->fd = -1;
            return gt_fail(error, GT_ERROR_FILE,
                           "%s is open to other users, so gtrace keeps no sessions there; remove "
                           "it, or set TMPDIR",
                           registry->path);
        }
        lock(registry->fd);
        fstat(registry->fd, &found);
    }
    return true;
}

static void close_registry(struct registry *registry) {
    if (registry->fd >= 0) {
        rmdir(registry->path);
        close(registry->fd);
    }
    free(registry->path);
}

char *gt_session_path(const struct gt_session *session, const char *name) {
    struct gt_builder path = {0};
    gt_builder_printf(&path, "%s/%s", session->directory, name);
    return gt_builder_take(&path);
}

static int open_in(const struct gt_session *session, const char *name, int flags) {
    char *path = gt_session_path(session, name);
    int fd = open_private(path, flags);
    free(path);
    return fd;
}

#define END_TEXT(array) ((array)[sizeof(array) - 1] = '\0')

bool gt_session_load(struct gt_session *session) {
    struct gt_session_state state;
    int fd = open_in(session, "state", O_RDONLY);
    bool ok = fd >= 0 && read(fd, &state, sizeof state) == (ssize_t)sizeof state;
    if (fd >= 0) {
        close(fd);
    }
    if (ok) {
        END_TEXT(state.name);
        END_TEXT(state.capture_range);
        END_TEXT(state.capture_range_end);
        END_TEXT(state.report.output);
        END_TEXT(state.report.exports);
        session->state = state;
    }
    fd = session->life < 0 ? open_in(session, "life", O_RDONLY) : -1;
    session->has_launcher = session->life >= 0 || (fd >= 0 && gt_chunk_file_is_being_written(fd));
    if (fd >= 0) {
        close(fd);
    }
    return ok;
}

bool gt_session_store(const struct gt_session *session, struct gt_error *error) {
    char *draft = gt_session_path(session, "state.new");
    char *path = gt_session_path(session, "state");
    int fd = open_private(draft, O_WRONLY | O_CREAT | O_TRUNC);
    errno = fd < 0 ? errno : ENOSPC;
    bool ok =
        (fd >= 0 &&
         write(fd, &session->state, sizeof session->state) == (ssize_t)sizeof session->state &&
         rename(draft, path) == 0) ||
        gt_fail(error, GT_ERROR_FILE, "cannot write %s: %s", path, strerror(errno));
    if (fd >= 0) {
        close(fd);
    }
    free(draft);
    free(path);
    return ok;
}

char *gt_session_aside_path(const struct gt_session *session, const char *trace) {
    struct gt_builder path = {0};
    const char *base = basename(trace);
    gt_builder_printf(&path, "%.*s.gtrace.%" PRIu64 ".%016" PRIx64 ".session", (int)(base - trace),
                      trace, session->id, gt_hash_bytes(GT_HASH_START, base, strlen(base)));
    return gt_builder_take(&path);
}

/* Folding a killed process's trace removes its buffer file, which may lie elsewhere. */
static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place) {
    (void)file;
    (void)place;
    if (type == FTW_F) {
        gt_leftovers_fold(path);
    }
    remove(path);
    return 0;
}

static void remove_files(const struct gt_session *session) {
    char *path = gt_session_path(session, GT_SESSION_TRACE_LIST);
    FILE *list = session->state.writes_in_place ? fopen(path, "re") : NULL;
    size_t capacity = 0;
    char *trace = NULL;
    while (list && getdelim(&trace, &capacity, '\0', list) > 0) {
        char *aside = gt_session_aside_path(session, trace);
        gt_leftovers_fold(aside);
        /* If a `stop` was killed before it had written the report, the trace takes its place. */
        if (!session->state.is_collecting || link(aside, trace) == 0 || errno == EEXIST) {
            unlink(aside);
        }
        free(aside);
    }
    if (list) {
        fclose(list);
    }
    free(trace);
    free(path);
    nftw(session->directory, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

void gt_session_remove(struct gt_session *session) {
    struct registry registry;
    struct gt_error ignored;
    open_registry(&registry, false, &ignored);
    remove_files(session);
    close_registry(&registry);
}

/* Without a launcher, a session lasts only while it has a collection for one or for `stop`. */
static bool is_live(const struct gt_session *session) {
    const struct gt_session_state *state = &session->state;
    return session->has_launcher
               ? !state->is_shut_down
               : state->is_collecting && (!state->launcher || state->outlives_program);
}

static bool is_abandoned(const struct gt_session *session) {
    const struct gt_session_state *state = &session->state;
    return !session->has_launcher && !is_live(session) && state->is_collecting &&
           (!state->writes_in_place || state->has_collected);
}

static void remove_if_dead(struct gt_session *session) {
    struct stat file;
    char *path = gt_session_path(session, "state");
    bool is_recent = stat(path, &file) == 0 && file.st_mtime > time(NULL) - ABANDONED_S;
    int fd = open_private(session->directory, O_RDONLY | O_DIRECTORY);
    if (fd >= 0 && !session->has_launcher && !is_live(session) &&
        !(is_abandoned(session) && is_recent) && flock(fd, LOCK_EX | LOCK_NB) == 0) {
        remove_files(session);
    }
    if (fd >= 0) {
        close(fd);
    }
    free(path);
}

static int by_age(const void *left, const void *right) {
    const struct gt_session *a = left;
    const struct gt_session *b = right;
    int order = gt_compare((uint64_t)a->state.created_unix_s, (uint64_t)b->state.created_unix_s);
    return order ? order : gt_compare(a->id, b->id);
}

static struct gt_session session_at(const struct registry *registry, uint64_t id) {
    struct gt_builder directory = {0};
    gt_builder_printf(&directory, "%s/%" PRIu64, registry->path, id);
    return (struct gt_session){id, gt_builder_take(&directory), .lock = -1, .life = -1};
}

static void read_registry(const struct registry *registry, bool lists_abandoned,
                          struct gt_session_list *list) {
    DIR *entries = registry->fd < 0 ? NULL : opendir(registry->path);
    *list = (struct gt_session_list){0};
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        uint64_t id = strtoull(entry->d_name, NULL, 10);
        struct gt_session session = session_at(registry, id);
        bool is_loaded = id && gt_session_load(&session);
        if (is_loaded && (is_live(&session) || (lists_abandoned && is_abandoned(&session)))) {
            list->items = gt_reserve(list->items, &list->capacity, list->count + 1, sizeof session);
            list->items[list->count++] = session;
            continue;
        }
        if (id) {
            remove_if_dead(&session);
        }
        gt_session_close(&session);
    }
    if (entries) {
        closedir(entries);
    }
    if (list->count) {
        qsort(list->items, list->count, sizeof *list->items, by_age);
    }
}

static bool list_sessions(struct gt_session_list *list, bool lists_abandoned,
                          struct gt_error *error) {
    struct registry registry;
    bool ok = open_registry(&registry, false, error);
    read_registry(&registry, lists_abandoned, list);
    close_registry(&registry);
    return ok;
}

bool gt_sessions_list(struct gt_session_list *list, struct gt_error *error) {
    return list_sessions(list, false, error);
}

void gt_session_list_free(struct gt_session_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        gt_session_close(&list->items[i]);
    }
    free(list->items);
}

/* Returns the live session with this name or id, or else the newest abandoned one, or NULL. */
static struct gt_session *find(const struct gt_session_list *list, const char *name) {
    struct gt_session *found = NULL;
    for (struct gt_session *session = list->items; session < list->items + list->count; session++) {
        char id[24];
        snprintf(id, sizeof id, "%" PRIu64, session->id);
        if ((strcmp(name, session->state.name) == 0 || strcmp(name, id) == 0) &&
            (!found || !is_live(found))) {
            found = session;
        }
    }
    return found;
}

void gt_session_lock(struct gt_session *session) {
    session->lock = open_private(session->directory, O_RDONLY | O_DIRECTORY);
    if (session->lock >= 0) {
        lock(session->lock);
    }
    if (!gt_session_load(session)) {
        session->state.is_collecting = false;
        session->state.is_shut_down = true;
    }
}

void gt_session_unlock(struct gt_session *session) {
    if (session->lock >= 0) {
        close(session->lock);
    }
    session->lock = -1;
}

bool gt_session_open(struct gt_session *session, const char *name, bool finds_abandoned,
                     struct gt_error *error) {
    struct gt_session_list list;
    bool ok = list_sessions(&list, finds_abandoned, error);
    struct gt_session *found = find(&list, name);
    *session = found ? *found : (struct gt_session){0};
    if (found) {
        found->directory = NULL;
        gt_session_lock(session);
        if (!is_live(session) && !is_abandoned(session)) {
            gt_session_close(session); /* it ended while this waited for the lock */
        }
    }
    gt_session_list_free(&list);
    return ok;
}

static bool add_session(const struct registry *registry, struct gt_session *session,
                        const struct gt_session_state *state, struct gt_error *error) {
    for (uint64_t id = (uint64_t)getpid();; id++) {
        struct gt_session candidate = session_at(registry, id);
        if (make_private_directory(candidate.directory) == 0) {
            *session = candidate;
            break;
        }
        int cause = errno;
        free(candidate.directory);
        if (cause != EEXIST) {
            return gt_fail(error, GT_ERROR_FILE, "cannot make a session in %s: %s", registry->path,
                           strerror(cause));
        }
    }
    gt_session_lock(session);
    session->state = *state;
    session->state.created_unix_s = time(NULL);
    bool ok = state->launcher ? gt_session_adopt(session, error) : gt_session_store(session, error);
    if (!ok) {
        remove_files(session);
        gt_session_close(session);
    }
    return ok;
}

bool gt_session_create(struct gt_session *session, const struct gt_session_state *state,
                       struct gt_error *error) {
    struct registry registry;
    struct gt_session_list list;
    bool ok = open_registry(&registry, true, error);
    read_registry(&registry, false, &list);
    *session = (struct gt_session){0};
    if (ok && find(&list, state->name)) {
        ok = gt_fail(error, GT_ERROR_FILE,
                     "there is already a session named %s; give --session-new another name",
                     state->name);
    }
    ok = ok && add_session(&registry, session, state, error);
    gt_session_list_free(&list);
    close_registry(&registry);
    return ok;
}

bool gt_session_adopt(struct gt_session *session, struct gt_error *error) {
    session->life = open_in(session, "life", O_RDWR | O_CREAT);
    if (session->life < 0) {
        return gt_fail(error, GT_ERROR_FILE, "cannot write in %s: %s", session->directory,
                       strerror(errno));
    }
    lock(session->life);
    session->has_launcher = true;
    session->state.launcher = getpid();
    return gt_session_store(session, error);
}

void gt_session_close(struct gt_session *session) {
    if (session->directory) {
        if (session->life >= 0) {
            close(session->life);
        }
        gt_session_unlock(session);
    }
    free(session->directory);
    session->directory = NULL;
}
