/* Translates the user's expression into POSIX's extended syntax, and gives that to regcomp(). */
#include "formats/util/regex.h"

#include <ctype.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_BACK_REFERENCE = 9
};

struct translator {
    const char *at; /* the next character of the user's expression */
    FILE *out;
    char *why;
    /* POSIX has no (?:...), so a group's number in the output can exceed its number in the input.
     * output_group[N] is the output's number for the user's group N. */
    unsigned input_groups, output_groups, output_group[MAX_BACK_REFERENCE + 1];
    bool has_literal_angle; /* a \< has been taken for a plain '<' */
};

/* One item between brackets: a class of characters if `class` is set, or else one character. */
struct member {
    const char *class; /* in POSIX's syntax, and not NUL-terminated */
    size_t class_length;
    char character;
};

__attribute__((format(printf, 2, 3))) static bool fail(struct translator *t, const char *format,
                                                       ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(t->why, GT_REGEX_ERROR_BYTES, format, arguments);
    va_end(arguments);
    return false;
}

/* Consumes `prefix` if the input continues with it. */
static bool take(struct translator *t, const char *prefix) {
    size_t length = strlen(prefix);
    bool found = strncmp(t->at, prefix, length) == 0;
    t->at += found ? length : 0;
    return found;
}

static bool is_one_of(char character, const char *set) {
    return character && strchr(set, character);
}

/* Returns what to write between brackets for \d and its kin, or NULL for any other letter. POSIX
 * cannot negate one item of a bracket expression, so \D, \W and \S are ranges of bytes. */
static const char *class_of_escape(char letter) {
    switch (letter) {
    case 'd':
        return "0-9";
    case 'D':
        return "\x01-/:-\xff";
    case 'w':
        return "0-9A-Z_a-z";
    case 'W':
        return "\x01-/:-@[.[.]-^`{-\xff";
    case 's':
        return "\t-\r ";
    case 'S':
        return "\x01-\x08\x0e-\x1f!-\xff";
    default:
        return NULL;
    }
}

/* Reads what follows a backslash, for the escapes that mean the same inside and outside brackets.
 */
static bool read_escape(struct translator *t, struct member *member) {
    static const char control_letters[] = "tnrfv", controls[] = "\t\n\r\f\v";
    char letter = *t->at;
    if (!letter) {
        return fail(t, "it ends with a backslash");
    }
    t->at++;
    *member = (struct member){.class = class_of_escape(letter), .character = letter};
    if (member->class) {
        member->class_length = strlen(member->class);
    } else if (is_one_of(letter, control_letters)) {
        member->character = controls[strchr(control_letters, letter) - control_letters];
    } else if (letter == 'x') {
        if (!isxdigit((unsigned char)t->at[0]) || !isxdigit((unsigned char)t->at[1]) ||
            take(t, "00")) {
            return fail(t, "\\x takes two hexadecimal digits, from 01 to ff");
        }
        member->character = (char)strtoul((char[]){t->at[0], t->at[1], '\0'}, NULL, 16);
        t->at += 2;
    } else if (isalnum((unsigned char)letter)) {
        return fail(t, "the escape \\%c is not supported", letter);
    }
    return true;
}

static bool read_member(struct translator *t, struct member *member) {
    const char *start = t->at;
    if (start[0] == '[' && is_one_of(start[1], ":=.")) {
        const char *end = strstr(start + 2, (char[]){start[1], ']', '\0'});
        if (end) {
            t->at = end + 2;
            /* [.c.] is the character c, and so may be the end of a range. */
            *member = start[1] == '.' && end == start + 3
                          ? (struct member){.character = start[2]}
                          : (struct member){.class = start, .class_length = t->at - start};
            return true;
        }
    }
    t->at++;
    /* In POSIX a backslash between brackets is an ordinary character. That reading is kept where
     * Perl's would leave the brackets open, as in [\]. */
    if (start[0] != '\\' || (start[1] == ']' && !strchr(start + 2, ']'))) {
        *member = (struct member){.character = start[0]};
        return true;
    }
    if (is_one_of(start[1], "bBAZz")) {
        return fail(t, "\\%c matches a position, so it cannot stand between brackets", start[1]);
    }
    return read_escape(t, member);
}

/* Writes the characters that are special between brackets as [.c.], which is valid anywhere. */
static void write_member(struct translator *t, const struct member *member) {
    if (member->class) {
        fwrite(member->class, 1, member->class_length, t->out);
    } else {
        fprintf(t->out, is_one_of(member->character, "[]^-") ? "[.%c.]" : "%c", member->character);
    }
}

/* Translates one member, or a range. A hyphen beside a class, as in [\w-.], is only a hyphen. */
static bool translate_member_or_range(struct translator *t) {
    struct member first = {0};
    struct member last = {0};
    if (!read_member(t, &first)) {
        return false;
    }
    write_member(t, &first);
    if (first.class || t->at[0] != '-' || !t->at[1] || t->at[1] == ']') {
        return true;
    }
    t->at++;
    if (!read_member(t, &last)) {
        return false;
    }
    fputs(last.class ? "[.-.]" : "-", t->out);
    write_member(t, &last);
    return true;
}

/* Starts after the '['. A ']' that comes first is a member, and does not close the brackets. */
static bool translate_brackets(struct translator *t) {
    fputs(take(t, "^") ? "[^" : "[", t->out);
    do {
        if (!*t->at) {
            return fail(t, "a [ has no closing ]");
        }
        if (!translate_member_or_range(t)) {
            return false;
        }
    } while (!take(t, "]"));
    fputc(']', t->out);
    return true;
}

/* Returns the cause for which a "(?" followed by `rest` is refused. */
static const char *unsupported_group(const char *rest) {
    if (is_one_of(rest[0], "=!")) {
        return "lookahead, (?=...) or (?!...), is not supported";
    }
    if (rest[0] == '<' && is_one_of(rest[1], "=!")) {
        return "lookbehind, (?<=...) or (?<!...), is not supported";
    }
    if (rest[0] == '>') {
        return "an atomic group, (?>...), is not supported";
    }
    return "of the forms that begin with (?, only (?:...), named groups and a leading (?i) are "
           "supported";
}

/* Consumes the "?P<name>" or "?<name>" of a named group, if the input continues with one. */
static bool take_group_name(struct translator *t) {
    const char *start = t->at;
    if (take(t, "?P<") || take(t, "?<")) {
        while (isalnum((unsigned char)*t->at) || *t->at == '_') {
            t->at++;
        }
        if (take(t, ">")) {
            return true;
        }
    }
    t->at = start;
    return false;
}

/* Starts after the '('. */
static bool translate_group_start(struct translator *t) {
    fputc('(', t->out);
    t->output_groups++;
    if (take(t, "?:")) {
        return true;
    }
    if (*t->at == '?' && !take_group_name(t)) {
        return fail(t, "%s", unsupported_group(t->at + 1));
    }
    if (t->input_groups < MAX_BACK_REFERENCE) {
        t->output_group[++t->input_groups] = t->output_groups;
    }
    return true;
}

static bool translate_back_reference(struct translator *t) {
    unsigned number = (unsigned)(*t->at++ - '0');
    if (number > t->input_groups) {
        return fail(t, "\\%u refers to no earlier group", number);
    }
    if (t->output_group[number] > MAX_BACK_REFERENCE) {
        return fail(t, "\\%u refers to a group after the ninth, counting each (?:...)", number);
    }
    fprintf(t->out, "\\%u", t->output_group[number]);
    return true;
}

/* Translates an escape outside brackets. Starts after the backslash. */
static bool translate_escape(struct translator *t, bool follows_word) {
    char letter = *t->at;
    struct member member = {0};
    if (is_one_of(letter, "123456789")) {
        return translate_back_reference(t);
    }
    if (is_one_of(letter, "AZz")) {
        t->at++;
        fputs(letter == 'A' ? "\\`" : "\\'", t->out);
        return true;
    }
    /* For glibc \< and \> are the start and the end of a word, and for Perl they are plain angle
     * brackets. No word can start straight after a letter, so gemm\<int\> is read as Perl would.
     * Where the intent is not that clear, either meaning matches. */
    t->has_literal_angle |= letter == '<' && follows_word;
    if (is_one_of(letter, "<>") && !t->has_literal_angle) {
        t->at++;
        t->output_groups++;
        fprintf(t->out, "(\\%c|%c)", letter, letter);
        return true;
    }
    if (is_one_of(letter, "bB`'")) {
        fprintf(t->out, "\\%c", *t->at++);
        return true;
    }
    if (!read_escape(t, &member)) {
        return false;
    }
    if (member.class) {
        fprintf(t->out, "[%s]", member.class);
    } else {
        bool is_special = is_one_of(member.character, "\\^$.|?*+()[]{}");
        fprintf(t->out, is_special ? "\\%c" : "%c", member.character);
    }
    return true;
}

/* Returns the length of the quantifier with which `text` starts, or 0. */
static size_t quantifier_length(const char *text) {
    if (text[0] != '{') {
        return is_one_of(text[0], "*+?");
    }
    size_t closing = 1 + strspn(text + 1, "0123456789,");
    return text[closing] == '}' ? closing + 1 : 0;
}

/* Returns whether the item with which `text` starts can only match a character of a word. */
static bool is_word_item(const char *text) {
    return isalnum((unsigned char)text[0]) || text[0] == '_' ||
           (text[0] == '\\' && is_one_of(text[1], "wd"));
}

/* Translates one character, escape, bracket expression or opening parenthesis. */
static bool translate_item(struct translator *t, bool follows_word) {
    char character = *t->at++;
    if (character == '\\') {
        return translate_escape(t, follows_word);
    }
    if (character == '[') {
        return translate_brackets(t);
    }
    if (character == '(') {
        return translate_group_start(t);
    }
    /* As in Perl, the brace in a name such as {lambda(int)#1} needs no backslash. */
    if (character == '{' && isalpha((unsigned char)*t->at)) {
        fputc('\\', t->out);
    }
    fputc(character, t->out);
    return true;
}

static bool translate(struct translator *t) {
    bool follows_word = false;
    while (*t->at) {
        const char *start = t->at;
        size_t length = quantifier_length(start);
        if (length) {
            fwrite(start, 1, length, t->out);
            t->at += length;
            /* Laziness changes which part of a text matches, but never whether the text does. */
            take(t, "?");
            follows_word &= *start == '+';
        } else if (translate_item(t, follows_word)) {
            follows_word = is_word_item(start);
        } else {
            return false;
        }
    }
    return true;
}

static bool translate_and_compile(regex_t *regex, const char *text, char *why) {
    char *posix = NULL;
    size_t length = 0;
    struct translator t = {.at = text, .out = open_memstream(&posix, &length), .why = why};
    if (!t.out) {
        return fail(&t, "out of memory");
    }
    int flags = REG_EXTENDED | REG_NOSUB | (take(&t, "(?i)") ? REG_ICASE : 0);
    bool ok = translate(&t);
    bool lacks_memory = ferror(t.out);
    if (fclose(t.out) != 0 || lacks_memory || !posix) {
        ok = fail(&t, "out of memory");
    }
    int failure = ok ? regcomp(regex, posix, flags) : 0;
    if (failure) {
        regerror(failure, regex, why, GT_REGEX_ERROR_BYTES);
    }
    free(posix);
    return ok && !failure;
}

/* The library runs in the locale of the traced program, where ranges of bytes may be invalid or
 * ordered differently. uselocale() changes the locale of the calling thread only. */
bool gt_regex_compile(regex_t *regex, const char *text, char why[GT_REGEX_ERROR_BYTES]) {
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!c_locale) {
        snprintf(why, GT_REGEX_ERROR_BYTES, "out of memory");
        return false;
    }
    locale_t previous = uselocale(c_locale);
    bool ok = translate_and_compile(regex, text, why);
    uselocale(previous);
    freelocale(c_locale);
    return ok;
}
