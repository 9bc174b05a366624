// All boards of a job are in one sparse file, which belongs to the process that made the first id.
#include "tests/fakes/nccl/internal.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_BOARDS = 64,
    KEPT_ARRIVALS = 256, // more than a rank can be ahead of another
    MOST_FILES = 16,
};

struct board {
    _Atomic uint64_t key;
    _Atomic bool is_aborted[MOST_RANKS];
    uint64_t counts[MOST_RANKS][LANES];
    struct arrival arrivals[MOST_RANKS][LANES][KEPT_ARRIVALS];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool board_new_id(struct unique_id *id) {
    static int fd = -1;
    static uint64_t last_key;
    pthread_mutex_lock(&lock);
    bool ok = fd >= 0 || ((fd = memfd_create("boards", MFD_CLOEXEC)) >= 0 &&
                          ftruncate(fd, MOST_BOARDS * sizeof(struct board)) == 0);
    *id = (struct unique_id){.key = ++last_key};
    snprintf(id->path, sizeof id->path, "/proc/%d/fd/%d", (int)getpid(), fd);
    pthread_mutex_unlock(&lock);
    return ok;
}

static struct board *map_file(const struct unique_id *id) {
    static struct file {
        struct unique_id id;
        struct board *boards;
    } files[MOST_FILES];
    struct file *file = files;
    while (file < files + MOST_FILES - 1 && file->boards && strcmp(file->id.path, id->path) != 0) {
        file++;
    }
    int fd = file->boards ? -1 : open(id->path, O_RDWR | O_CLOEXEC);
    if (fd >= 0) {
        void *boards = mmap(NULL, MOST_BOARDS * sizeof(struct board), PROT_READ | PROT_WRITE,
                            MAP_SHARED, fd, 0);
        *file = (struct file){*id, boards == MAP_FAILED ? NULL : boards};
        close(fd);
    }
    return file->boards;
}

struct board *board_open(const struct unique_id *id) {
    pthread_mutex_lock(&lock);
    struct board *boards = map_file(id);
    pthread_mutex_unlock(&lock);
    for (int i = 0; boards && i < MOST_BOARDS; i++) {
        uint64_t key = 0;
        if (atomic_compare_exchange_strong(&boards[i].key, &key, id->key) || key == id->key) {
            return &boards[i];
        }
    }
    return NULL;
}

uint64_t board_arrive(struct seat seat, int lane, int64_t time_ns, uint64_t word) {
    uint64_t number = seat.board->counts[seat.rank][lane]++;
    struct arrival *arrival = &seat.board->arrivals[seat.rank][lane][number % KEPT_ARRIVALS];
    arrival->time_ns = time_ns;
    arrival->word = word;
    arrival->number_plus_1 = number + 1;
    return number;
}

const struct arrival *board_look(struct seat seat, int rank, int lane, uint64_t number) {
    const struct arrival *arrival = &seat.board->arrivals[rank][lane][number % KEPT_ARRIVALS];
    return arrival->number_plus_1 == number + 1 ? arrival : NULL;
}

void board_abort(struct seat seat) {
    seat.board->is_aborted[seat.rank] = true;
}

bool board_is_aborted(struct seat seat) {
    return seat.board->is_aborted[seat.rank];
}
