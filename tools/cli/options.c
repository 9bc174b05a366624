#include "tools/cli/options.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/settings/settings.h"
#include "tools/base/alloc.h"

struct parser {
    const char *command;
    const struct gt_option *options;
    char **next;
    struct gt_error *error;
};

void gt_string_list_add(struct gt_string_list *list, const char *text, size_t size) {
    list->items = gt_reserve(list->items, &list->capacity, list->count + 1, sizeof(char *));
    list->items[list->count++] = gt_copy_text(text, size);
}

void gt_string_list_free(struct gt_string_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i]);
    }
    free(list->items);
    *list = (struct gt_string_list){0};
}

static bool is_option(const char *argument) {
    return argument[0] == '-' && argument[1];
}

/*
 * Returns the option that `argument` names, or NULL. Sets `*attached` to the VALUE of --name=VALUE,
 * -n=VALUE or -nVALUE, or to NULL if there is none.
 */
static const struct gt_option *find(const struct gt_option *options, const char *argument,
                                    const char **attached) {
    for (const struct gt_option *option = options; option->name; option++) {
        size_t length = strlen(option->name);
        const char *rest = NULL;
        if (argument[1] == option->letter) {
            rest = argument + 2;
        } else if (argument[1] == '-' && strncmp(argument + 2, option->name, length) == 0) {
            rest = argument + 2 + length;
        }
        bool value_may_adjoin = argument[1] != '-' && !option->on;
        if (rest && (!*rest || *rest == '=' || value_may_adjoin)) {
            *attached = *rest ? rest + (*rest == '=') : NULL;
            return option;
        }
    }
    return NULL;
}

static bool take_switch(struct parser *parser, const struct gt_option *option, const char *value,
                        bool program_follows) {
    const char *word = *parser->next;
    /*
     * A switch may take the next argument, `true` or `false`, as its value. Those words also name
     * programs, so if a program must follow and the word is the last argument, it is left to be the
     * program.
     */
    if (!value && word && (strcasecmp(word, "true") == 0 || strcasecmp(word, "false") == 0) &&
        (!program_follows || parser->next[1])) {
        value = *parser->next++;
    }
    return gt_parse_switch(value ? value : "true", option->on) ||
           gt_fail(parser->error, GT_ERROR_USAGE, "--%s takes true or false, not '%s'",
                   option->name, value);
}

static bool take_option(struct parser *parser, bool program_follows) {
    const char *argument = *parser->next++;
    const char *value = NULL;
    const struct gt_option *option = find(parser->options, argument, &value);
    if (!option) {
        return gt_fail(parser->error, GT_ERROR_USAGE, "unknown option '%s'; see gtrace %s --help",
                       argument, parser->command);
    }
    if (option->on) {
        return take_switch(parser, option, value, program_follows);
    }
    if (option->may_be_bare && !value && (!*parser->next || is_option(*parser->next))) {
        *option->value = "";
        return true;
    }
    if (!value && *parser->next && strcmp(*parser->next, "--") != 0) {
        value = *parser->next++;
    }
    if (!value || !*value) {
        return gt_fail(parser->error, GT_ERROR_USAGE, "%s needs a value; see gtrace %s --help",
                       argument, parser->command);
    }
    if (option->value) {
        *option->value = value;
        return true;
    }
    do {
        size_t size = strcspn(value, ",");
        gt_string_list_add(option->list, value, size);
        value += size;
    } while (*value++);
    return true;
}

bool gt_options_parse(const char *command, const struct gt_option *options, char **arguments,
                      struct gt_string_list *operands, struct gt_error *error) {
    struct parser parser = {command, options, arguments, error};
    bool options_ended = false;
    while (*parser.next) {
        const char *argument = *parser.next;
        if (options_ended || !is_option(argument)) {
            gt_string_list_add(operands, argument, strlen(argument));
            parser.next++;
        } else if (strcmp(argument, "--") == 0) {
            options_ended = true;
            parser.next++;
        } else if (!take_option(&parser, false)) {
            return false;
        }
    }
    return true;
}

char **gt_options_parse_leading(const char *command, const struct gt_option *options,
                                char **arguments, struct gt_error *error) {
    struct parser parser = {command, options, arguments, error};
    while (*parser.next && is_option(*parser.next)) {
        if (strcmp(*parser.next, "--") == 0) {
            return parser.next + 1;
        }
        if (!take_option(&parser, true)) {
            return NULL;
        }
    }
    return parser.next;
}
