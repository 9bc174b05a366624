/*
 * The entry point of the gtrace tool. It runs a command, prints its error, and sets the exit
 * status.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "formats/util/secrets.h"
#include "tools/base/text.h"
#include "tools/cli/command.h"
#include "tools/launcher/child.h"
#include "tools/launcher/preload.h"
#include "tools/launcher/witness.h"

enum {
    STATUS_BAD_FILE = 1,
    STATUS_BAD_USAGE = 2,
};

static const struct gt_command *const commands[] = {
    &gt_record_command,  &gt_profile_command,   &gt_stats_command,
    &gt_analyze_command, &gt_inspect_command,   &gt_metrics_command,
    &gt_diff_command,    &gt_export_command,    &gt_top_command,
    &gt_control_command, &gt_save_command,      &gt_dump_command,
    &gt_launch_command,  &gt_start_command,     &gt_stop_command,
    &gt_cancel_command,  &gt_shutdown_command,  &gt_sessions_command,
    &gt_nvprof_command,  &gt_rocprofv3_command, NULL,
};

static void print_help(FILE *file) {
    fputs("usage: gtrace COMMAND [OPTION]... [ARGUMENT]...\n"
          "Traces what unmodified CUDA and HIP programs do on the GPU.\n\n",
          file);
    for (size_t i = 0; commands[i]; i++) {
        if (commands[i]->summary) {
            fprintf(file, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
        }
    }
    fputs("\nThrough a link named nsys, nvprof or rocprofv3, gtrace takes that program's command "
          "line.\n"
          "So do gtrace nvprof and gtrace rocprofv3.\n"
          "gtrace --library-path prints the path of libgtrace.so, for LD_PRELOAD.\n"
          "See also gtrace COMMAND --help, and gtrace --version.\n\n"
          "Examples:\n"
          "  gtrace record --stats ./matrixMul\n"
          "  gtrace record -o train python train.py\n"
          "  gtrace stats train.gtrace\n"
          "  gtrace analyze train.gtrace\n",
          file);
}

static bool print_library_path(struct gt_error *error) {
    char library[PATH_MAX] = "";
    if (!gt_preload_path(library, error)) {
        return false;
    }
    puts(library);
    return true;
}

static bool dispatch(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    static char *help_arguments[] = {"--help", NULL};
    for (size_t i = 0; commands[i]; i++) {
        if (!commands[i]->summary && gt_called_as(commands[i]->name)) {
            return commands[i]->run(arguments, program_exit, error);
        }
    }
    const char *name = arguments[0];
    char **rest = arguments + 1;
    if (!name) {
        print_help(stderr);
        return gt_fail(error, GT_ERROR_USAGE, "no command was given");
    }
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0 || strcmp(name, "-v") == 0) {
        printf("gtrace " GT_VERSION "\nback ends: %s\n", *GT_BACKENDS ? GT_BACKENDS : "none");
        return true;
    }
    if (strcmp(name, "--library-path") == 0) {
        return print_library_path(error);
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        if (!*rest) {
            print_help(stdout);
            return true;
        }
        name = *rest;
        rest = help_arguments;
    }
    for (size_t i = 0; commands[i]; i++) {
        if (strcmp(name, commands[i]->name) == 0) {
            return commands[i]->run(rest, program_exit, error);
        }
    }
    if (strchr(name, '/')) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "unknown command '%s'; to trace a program, run gtrace record %s", name,
                       name);
    }
    if (strncmp(name, "--print-", strlen("--print-")) == 0 || strcmp(name, "-i") == 0) {
        return gt_fail(error, GT_ERROR_USAGE, "%s is an option of gtrace nvprof and gtrace stats",
                       name);
    }
    return gt_fail(error, GT_ERROR_USAGE, "unknown %s '%s'; see gtrace --help",
                   *name == '-' ? "option" : "command", name);
}

static bool flush_output(struct gt_error *error) {
    if (fflush(stdout) != 0) {
        return gt_fail(error, GT_ERROR_FILE, "cannot write to standard output: %s",
                       strerror(errno));
    }
    return !ferror(stdout) || gt_fail(error, GT_ERROR_FILE, "cannot write to standard output");
}

/*
 * Takes the number of each standard stream that is closed. An output file would otherwise get that
 * number, and with it the notes. Using such a stream still fails, and a traced program still finds
 * it closed.
 */
static void reserve_closed_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0) {
            open("/", O_PATH | O_CLOEXEC);
        }
    }
}

int main(int argc, char **argv) {
    gt_witness_enter(argv + (argc > 0));
    reserve_closed_streams();
    struct gt_exit program_exit = {0};
    struct gt_error error = {0};
    bool ok = dispatch(argv + (argc > 0), &program_exit, &error) && flush_output(&error);
    /* These errors quote the command line, and the logs that they go to are often public. */
    if (!ok && (error.kind == GT_ERROR_USAGE || program_exit.status)) {
        error.message[gt_mask_secrets(error.message, strlen(error.message))] = '\0';
    }
    if (!ok) {
        gt_note("%s", error.message);
    }
    if (program_exit.signal) {
        gt_child_die_by_signal(program_exit.signal);
    }
    if (ok || program_exit.status) {
        return program_exit.status;
    }
    return error.kind == GT_ERROR_USAGE ? STATUS_BAD_USAGE : STATUS_BAD_FILE;
}
