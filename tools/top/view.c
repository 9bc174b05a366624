#include "tools/top/view.h"

#include "tools/base/numbers.h"

enum {
    ESCAPE = 0x1b,
    ALL_THE_WAY = 1 << 24,
};

const char *const gt_top_table_names[GT_TOP_TABLE_COUNT] = {"kernels", "lines", "waits"};
const char *const gt_top_sort_names[GT_SORT_COUNT] = {"time", "calls", "avg", "name"};

static void change_window(struct gt_view *view, bool longer) {
    const unsigned choices_s[] = {1, 2, 5, 10, 30, 60, 120, view->history_s};
    unsigned next_s = view->window_s;
    for (size_t i = 0; i < sizeof choices_s / sizeof *choices_s; i++) {
        if (longer ? next_s == view->window_s && choices_s[i] > next_s
                   : choices_s[i] < view->window_s) {
            next_s = choices_s[i];
        }
    }
    view->window_s = next_s;
    view->ago_s = (unsigned)gt_min(view->ago_s, view->history_s - next_s);
}

/* Looking back freezes the screen, so that the chosen seconds stay in the window. */
static void look_back(struct gt_view *view, bool earlier) {
    unsigned step_s = (unsigned)gt_div_round_up(view->window_s, 10);
    unsigned most_s = (unsigned)gt_saturating_sub(view->oldest_s, view->window_s);
    view->ago_s = (unsigned)(earlier ? gt_min(view->ago_s + step_s, gt_max(most_s, view->ago_s))
                                     : gt_saturating_sub(view->ago_s, step_s));
    view->is_frozen |= view->ago_s > 0;
}

static void show_table(struct gt_view *view, int table) {
    view->table = (enum gt_top_table)(table % GT_TOP_TABLE_COUNT);
    view->table_top = 0;
    view->shows_only_processes = false;
}

static void move(struct gt_view *view, int key) {
    long *scrolled = view->shows_only_processes ? &view->choice_move : &view->table_move;
    long *stepped = view->has_one_entry ? &view->table_move : &view->choice_move;
    long page = (long)gt_max(view->shows_only_processes ? view->list_page : view->table_page, 1);
    switch (key) {
    case GT_KEY_UP:
    case GT_KEY_DOWN:
        *stepped += key == GT_KEY_UP ? -1 : 1;
        break;
    case 'k':
    case 'j':
        *scrolled += key == 'k' ? -1 : 1;
        break;
    case GT_KEY_PAGE_UP:
    case GT_KEY_PAGE_DOWN:
        *scrolled += key == GT_KEY_PAGE_UP ? -page : page;
        break;
    case GT_KEY_HOME:
    case GT_KEY_END:
        *scrolled += key == GT_KEY_HOME ? -ALL_THE_WAY : ALL_THE_WAY;
        break;
    default:
        break;
    }
}

bool gt_view_press(struct gt_view *view, int key) {
    if (view->shows_help) {
        view->shows_help = false;
        return true;
    }
    switch (key) {
    case 'q':
    case 'Q':
        return false;
    case '?':
    case 'h':
        view->shows_help = true;
        break;
    case '\t':
    case GT_KEY_BACK_TAB:
        show_table(view, (int)view->table + (key == '\t' ? 1 : GT_TOP_TABLE_COUNT - 1));
        break;
    case '1':
    case '2':
    case '3':
        show_table(view, key - '1');
        break;
    case 's':
    case 'r':
        view->sort = (view->sort + (key == 's')) % GT_SORT_COUNT;
        view->is_reversed = key == 'r' && !view->is_reversed;
        view->table_top = 0;
        break;
    case '+':
    case '=':
    case '-':
        change_window(view, key != '-');
        break;
    case GT_KEY_LEFT:
    case GT_KEY_RIGHT:
        look_back(view, key == GT_KEY_LEFT);
        break;
    case ' ':
        view->is_frozen = !view->is_frozen;
        view->ago_s = 0;
        break;
    case 'p':
    case '\n':
        view->shows_only_processes = key == 'p' && !view->shows_only_processes;
        break;
    case 'n':
        view->shows_whole_names = !view->shows_whole_names;
        break;
    case ESCAPE:
        view->is_frozen = view->has_choice = view->shows_only_processes = false;
        view->ago_s = 0;
        break;
    default:
        move(view, key);
    }
    return true;
}
