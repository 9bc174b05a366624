/* crafter >FILE
 *
 * Writes a trace of the records on stdin, one a line: TYPE FIELD=VALUE..., with the names that
 * `gtrace dump` prints. Text values are in hexadecimal. The line "exit NS" records that the process
 * exited at time NS, and "alive NS" that it was last seen running at that time. */
#include <string.h>

#include "tests/support/craft.h"

enum {
    FRAME_RECORDS = 10000
};

static void refuse(const char *word) {
    fprintf(stderr, "crafter: what is '%s'?\n", word);
    exit(2);
}

static struct gt_text from_hexadecimal(char *digits) {
    size_t size = strlen(digits) / 2;
    for (size_t i = 0; i < size; i++) {
        digits[i] = (char)strtoul((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    }
    return (struct gt_text){digits, size};
}

static void set_field(struct gt_record *record, char *word) {
    const struct gt_layout *layout = &gt_layouts[record->type];
    const char *name = strsep(&word, "=");
    unsigned at = 0;
    while (at < layout->numbers + layout->texts && strcmp(layout->fields[at], name) != 0) {
        at++;
    }
    if (!word || at == layout->numbers + layout->texts) {
        refuse(name);
    } else if (at < layout->numbers) {
        record->numbers[at] = strtoull(word, NULL, 10);
    } else {
        gt_record_set_text(record, at - layout->numbers, from_hexadecimal(word));
    }
}

static void add_line(struct craft *craft, char *line) {
    const char *type = strsep(&line, " ");
    bool exits = strcmp(type, "exit") == 0;
    if (line && (exits || strcmp(type, "alive") == 0)) {
        craft_status(craft, (struct gt_status){.ending = exits ? GT_ENDING_EXIT : GT_ENDING_NONE,
                                               .alive_ns = strtoull(line, NULL, 10)});
        return;
    }
    struct gt_record record;
    memset(&record, 0, sizeof record);
    do {
        if (++record.type == GT_REC_LIMIT) {
            refuse(type);
        }
    } while (strcmp(gt_layouts[record.type].name, type) != 0);
    while (line) {
        set_field(&record, strsep(&line, " "));
    }
    gt_encoder_add(craft->encoder, &record);
}

int main(void) {
    struct craft craft;
    char *line = NULL;
    size_t capacity = 0;
    craft_open(&craft);
    craft_need(dup2(STDOUT_FILENO, craft.fd) >= 0);
    craft_header(&craft, GT_FORMAT_VERSION);
    for (size_t count = 0; getline(&line, &capacity, stdin) > 0; count++) {
        if (count && count % FRAME_RECORDS == 0) {
            craft_frame(&craft);
        }
        line[strcspn(line, "\n")] = '\0';
        add_line(&craft, line);
    }
    craft_frame(&craft);
    craft_close(&craft);
    free(line);
    return 0;
}
