/* `gtrace export`: chooses an exporter and an output file. tools/export/ does the writing. */
#include "tools/export/export.h"

#include <stdlib.h>

#include "tools/base/text.h"
#include "tools/cli/command.h"
#include "tools/cli/inputs.h"
#include "tools/cli/options.h"

struct choices {
    bool help, force, quiet, lazy;
    const char *type, *output;
    struct gt_string_list operands;
};

static void print_help(void) {
    fputs("usage: gtrace export [OPTION]... TRACE...\n"
          "Writes all the traces to one file, on one clock, for other tools to read.\n"
          "A TRACE is a file, its name without .gtrace, or a directory of traces.\n\n"
          "  -t, --type TYPE         one of those below; by default FILE's, or else the first\n"
          "  -o, --output FILE       by default named after the first trace; - is stdout\n"
          "  -f, --force-overwrite   replace FILE\n"
          "  -q, --quiet             show neither progress nor FILE's name\n"
          "  -l, --lazy=false        in sqlite, make the tables that have no rows too\n\n"
          "Types:\n",
          stdout);
    for (size_t i = 0; gt_exporters[i]; i++) {
        const struct gt_exporter *exporter = gt_exporters[i];
        printf("  %-10s%-10s%s\n", exporter->name, exporter->extension, exporter->summary);
    }
    fputs("\nExamples:\n"
          "  gtrace export -t perfetto report1.gtrace\n"
          "  gtrace export -o job.sqlite traces/\n"
          "  gtrace export -t json -o - report1 | gzip > report1.pt.trace.json.gz\n",
          stdout);
}

static const struct gt_exporter *choose_exporter(const struct choices *choices,
                                                 struct gt_error *error) {
    if (choices->type) {
        return gt_exporter_find(choices->type, error);
    }
    const struct gt_exporter *implied = choices->output ? gt_exporter_of(choices->output) : NULL;
    return implied ? implied : gt_exporters[0];
}

static bool export_inputs(const struct choices *choices, const struct gt_exporter *exporter,
                          const struct gt_names *paths, struct gt_error *error) {
    char *default_path = gt_exporter_path(exporter, paths->items[0]->text);
    const struct gt_export_request request = {
        .exporter = exporter,
        .path = choices->output ? choices->output : default_path,
        .replace = choices->force,
        .with_empty_tables = !choices->lazy,
        .hides_progress = choices->quiet,
    };
    bool ok = gt_export_traces(paths, &request, error);
    if (ok && !choices->quiet && !gt_export_is_to_stdout(&request)) {
        gt_text_line(stdout, "%s", request.path);
    }
    free(default_path);
    return ok;
}

static bool export_operands(const struct choices *choices, struct gt_error *error) {
    const struct gt_exporter *exporter = choose_exporter(choices, error);
    if (!exporter) {
        return false;
    }
    struct gt_inputs inputs = {0};
    bool ok = gt_inputs_add_all(&inputs, "export", &choices->operands, error) &&
              export_inputs(choices, exporter, &inputs.paths, error);
    gt_inputs_free(&inputs);
    return ok;
}

static bool run(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    (void)program_exit;
    struct choices choices = {.lazy = true};
    const struct gt_option options[] = {
        {"help", 'h', .on = &choices.help},
        {"type", 't', .value = &choices.type},
        {"output", 'o', .value = &choices.output},
        {"force-overwrite", 'f', .on = &choices.force},
        {"quiet", 'q', .on = &choices.quiet},
        {"lazy", 'l', .on = &choices.lazy},
        {0},
    };
    bool ok = gt_options_parse("export", options, arguments, &choices.operands, error);
    if (ok && choices.help) {
        print_help();
    } else if (ok) {
        ok = export_operands(&choices, error);
    }
    gt_string_list_free(&choices.operands);
    return ok;
}

const struct gt_command gt_export_command = {"export", "write traces in other tools' formats", run};
