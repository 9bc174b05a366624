#include "tools/top/screen.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/monotonic.h"
#include "tools/top/frame.h"
#include "tools/top/terminfo.h"

/* This keeps names such as `move` and `lines` free. */
#define NCURSES_NOMACROS
#include <curses.h>

enum {
    REFRESH_MS = 1000,
    /* However long a refresh takes, keys get this long before the next one. */
    LEAST_PAUSE_MS = 200,
    ESCAPE_DELAY_MS = 50,
    CONTROL_L = 0x0c,
};

struct screen {
    SCREEN *curses;
    FILE *keyboard;
    attr_t styles[GT_STYLE_COUNT];
    bool is_utf8;
};

static volatile sig_atomic_t caught_signal;

static void note_signal(int number) {
    caught_signal = number;
}

/* ncurses handles Ctrl-Z and a change of size itself. */
static void catch_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            sigaction(numbers[i],
                      &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
        }
    }
}

bool gt_screen_is_possible(void) {
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && terminal && *terminal && strcmp(terminal, "dumb") != 0;
}

static void choose_styles(attr_t styles[GT_STYLE_COUNT]) {
    static const struct {
        attr_t plain, coloured;
        short colour;
    } looks[GT_STYLE_COUNT] = {
        [GT_STYLE_PLAIN] = {A_NORMAL, A_NORMAL, -1},
        [GT_STYLE_BOLD] = {A_BOLD, A_BOLD, -1},
        [GT_STYLE_FAINT] = {A_DIM, A_DIM, -1},
        [GT_STYLE_HEADING] = {A_UNDERLINE | A_BOLD, A_REVERSE, COLOR_GREEN},
        [GT_STYLE_CHOSEN] = {A_REVERSE, A_REVERSE, COLOR_CYAN},
        [GT_STYLE_CHART] = {A_NORMAL, A_NORMAL, COLOR_CYAN},
        [GT_STYLE_BUSY_CHART] = {A_NORMAL, A_NORMAL, COLOR_GREEN},
        [GT_STYLE_STEP_CHART] = {A_NORMAL, A_NORMAL, COLOR_MAGENTA},
        [GT_STYLE_WARNING] = {A_BOLD, A_BOLD, COLOR_YELLOW},
        [GT_STYLE_ALARM] = {A_BOLD, A_BOLD, COLOR_RED},
    };
    const char *refusal = getenv("NO_COLOR");
    bool has_colour =
        !(refusal && *refusal) && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (int style = 0; style < GT_STYLE_COUNT; style++) {
        styles[style] = has_colour ? looks[style].coloured : looks[style].plain;
        if (has_colour && looks[style].colour >= 0) {
            init_pair((short)style, looks[style].colour, -1);
            styles[style] |= COLOR_PAIR(style);
        }
    }
}

static bool open_screen(struct screen *screen, struct gt_error *error) {
    screen->keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!screen->keyboard) {
        return gt_fail(error, GT_ERROR_FILE, "cannot read keys: /dev/tty: %s; --once needs none",
                       strerror(errno));
    }
    /* These would fix the size for good, and are often left over from another terminal. */
    unsetenv("COLUMNS");
    unsetenv("LINES");
    const char *type = gt_terminfo_find();
    screen->curses = type ? newterm(type, stdout, screen->keyboard) : NULL;
    if (!screen->curses) {
        return gt_fail(error, GT_ERROR_FILE,
                       "this system has no description of the terminal '%s', or of xterm; install "
                       "ncurses-base, or use --once",
                       getenv("TERM"));
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    choose_styles(screen->styles);
    return true;
}

static void show(const struct screen *screen, struct gt_view *view,
                 const struct gt_monitor *monitor) {
    struct gt_canvas canvas = {
        .width = (size_t)COLS, .height = (size_t)LINES, .clips = true, .is_utf8 = screen->is_utf8};
    gt_frame_draw(&canvas, view, monitor);
    werase(stdscr);
    for (size_t row = 0; row < canvas.count; row++) {
        const struct gt_canvas_line *line = &canvas.lines[row];
        wmove(stdscr, (int)row, 0);
        for (size_t first = 0, end = 0; first < line->text.size; first = end) {
            while (end < line->text.size && line->styles.data[end] == line->styles.data[first]) {
                end++;
            }
            wattrset(stdscr, (int)screen->styles[(size_t)line->styles.data[first]]);
            waddnstr(stdscr, line->text.data + first, (int)(end - first));
        }
    }
    wrefresh(stdscr);
    gt_canvas_free(&canvas);
}

static int translate(int key) {
    static const int keys[][2] = {
        {KEY_UP, GT_KEY_UP},
        {KEY_DOWN, GT_KEY_DOWN},
        {KEY_LEFT, GT_KEY_LEFT},
        {KEY_RIGHT, GT_KEY_RIGHT},
        {KEY_PPAGE, GT_KEY_PAGE_UP},
        {KEY_NPAGE, GT_KEY_PAGE_DOWN},
        {KEY_HOME, GT_KEY_HOME},
        {KEY_END, GT_KEY_END},
        {KEY_BTAB, GT_KEY_BACK_TAB},
        {KEY_ENTER, '\n'},
        {KEY_F(1), '?'},
        {KEY_F(10), 'q'},
    };
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        if (key == keys[i][0]) {
            return keys[i][1];
        }
    }
    return key < KEY_MIN ? key : 0;
}

/* An Esc that has more behind it begins the sequence of a key that the terminal's description
 * lacks. Its letters and digits must not count as keys. */
static int read_key(void) {
    const int escape = 0x1b;
    int key = wgetch(stdscr);
    int next = key == escape ? wgetch(stdscr) : ERR;
    if (next != '[' && next != 'O') {
        if (next != ERR) {
            ungetch(next);
        }
        return key;
    }
    do {
        next = wgetch(stdscr);
    } while (next >= ' ' && next < '@');
    return 0;
}

/* Returns false if a key asks to quit. */
static bool take_keys(struct gt_view *view) {
    for (int key; (key = read_key()) != ERR;) {
        if (key == CONTROL_L) {
            clearok(curscr, TRUE);
        } else if (translate(key) && !gt_view_press(view, translate(key))) {
            return false;
        }
    }
    return true;
}

/* Waits for a key or a signal. Returns false if the terminal has gone. */
static bool wait_until(const struct screen *screen, int64_t due_ms) {
    struct pollfd keyboard = {.fd = fileno(screen->keyboard), .events = POLLIN};
    int64_t left_ms = due_ms - gt_monotonic_ms();
    poll(&keyboard, 1, left_ms > 0 && !caught_signal ? (int)left_ms : 0);
    return !(keyboard.revents & (POLLHUP | POLLERR | POLLNVAL));
}

bool gt_screen_run(struct gt_monitor *monitor, struct gt_view *view, int *ending_signal,
                   struct gt_error *error) {
    struct screen screen = {.is_utf8 = gt_canvas_set_locale()};
    /* The first refresh may be long, and Ctrl-C ends it at once. */
    gt_monitor_refresh(monitor);
    catch_signals();
    bool ok = open_screen(&screen, error);
    int64_t due_ms = gt_monotonic_ms() + REFRESH_MS;
    for (bool goes_on = ok; goes_on && !caught_signal;) {
        int64_t begin_ms = gt_monotonic_ms();
        if (begin_ms >= due_ms) {
            if (!view->is_frozen) {
                gt_monitor_refresh(monitor);
            }
            due_ms = (int64_t)gt_max((uint64_t)begin_ms + REFRESH_MS,
                                     (uint64_t)gt_monotonic_ms() + LEAST_PAUSE_MS);
        }
        show(&screen, view, monitor);
        goes_on = wait_until(&screen, due_ms) && take_keys(view);
    }
    if (ok) {
        endwin();
        delscreen(screen.curses);
    }
    if (screen.keyboard && screen.keyboard != stdin) {
        fclose(screen.keyboard);
    }
    *ending_signal = caught_signal;
    return ok;
}
