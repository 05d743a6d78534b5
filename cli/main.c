/* The leat command: picks a subcommand, and turns its result into an exit status. */
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/print.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_WRONG_USAGE = 2,
};

static const cli_command *const commands[] = {
    &run_command,
    &info_command,
    &bench_command,
    &devices_command,
};

/* ---- Help ---- */

static void print_overview(FILE *stream) {
    fputs("Leat runs ONNX models on every core of a machine.\n\n"
          "usage: leat COMMAND ...\n"
          "       leat --version\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`leat COMMAND --help` says more. Exit status: 0 done, 1 failed, 2 wrong usage.\n",
          stream);
}

static void print_help(const cli_command *command) {
    printf("usage: leat %s %s\n\n%s\n", command->name, command->operands, command->details);
    print_flags(command);
}

/* ---- Running ---- */

static leat_status execute(const cli_command *command, const cli_request *request,
                           leat_error *error) {
    if (!command->takes_model)
        return command->run(request, NULL, error);

    leat_job_model_options options = {
        .size = sizeof options,
        .threads = request->threads,
        .memory_bytes = request->memory_bytes,
        .plugins = request->plugins.items,
        .plugin_count = request->plugins.count,
        .weight_files = request->weight_files.items,
        .weight_file_count = request->weight_files.count,
        .outputs = request->outputs.items,
        .output_count = request->outputs.count,
    };
    leat_model *model;
    leat_status status = leat_job_load_model(request->model, &options, &model, error);
    if (status != LEAT_OK)
        return status;

    status = command->run(request, model, error);
    if (status == LEAT_OK) /* a failure is one line */
        print_model_warnings(model);
    leat_model_destroy(model);
    return status;
}

static int run_words(const cli_command *command, char **words) {
    cli_request request;
    leat_error error;
    int status = EXIT_DONE;
    if (parse_request(command, words, &request, &error) != LEAT_OK) {
        fprintf(stderr, "leat: %s (see `leat %s --help`)\n", error.message, command->name);
        status = EXIT_WRONG_USAGE;
    } else if (request.flags & FLAG_HELP) {
        print_help(command);
    } else if (execute(command, &request, &error) != LEAT_OK) {
        fprintf(stderr, "leat: %s\n", error.message);
        status = EXIT_FAILED;
    }
    request_deinit(&request);
    return status;
}

static int dispatch(char **words) {
    const char *name = words[0];
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return run_words(commands[i], words + 1);

    if (strcmp(name, "--version") == 0) {
        printf("leat %s\n", leat_version());
        return EXIT_DONE;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_overview(stdout);
        return EXIT_DONE;
    }

    leat_error error; /* keeps any name on one line */
    leat_error_set(&error, LEAT_INVALID_ARGUMENT, "there is no command \"%s\"", name);
    fprintf(stderr, "leat: %s (see `leat --help`)\n", error.message);
    return EXIT_WRONG_USAGE;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_WRONG_USAGE;
    }

    /* A limit on file sizes then fails the write, which cleans up, and does not kill. */
    signal(SIGXFSZ, SIG_IGN);

    int status = dispatch(argv + 1);
    if (status == EXIT_DONE && (fflush(stdout) != 0 || ferror(stdout))) {
        fprintf(stderr, "leat: cannot write to standard output: %s\n", strerror(errno));
        return EXIT_FAILED;
    }
    return status;
}
