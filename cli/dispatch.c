/* The leat command: picks a subcommand, and turns its result into an exit status. */
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/host.h"
#include "cli/print.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static const cli_command *const commands[] = {
    &run_command,  &embed_command, &rerank_command, &classify_command, &tag_command,
    &info_command, &bench_command, &pack_command,   &devices_command,
};

/* ---- Help ---- */

static void print_overview(FILE *stream) {
    fputs("Leat runs ONNX models and Hugging Face checkpoints on every core of a machine.\n\n"
          "usage: leat COMMAND ...\n"
          "       leat --version\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`leat COMMAND --help` says more, with examples.\n"
          "Exit status: 0 done, 1 failed, 2 wrong usage, 3 finished with failed records.\n",
          stream);
}

static void print_help(const cli_command *command) {
    printf("usage: leat %s %s\n\n%s\n", command->name, command->operands, command->details);
    print_flags(command);
    printf("\nFor example:\n%s", command->examples);
}

/* ---- Running ---- */

static leat_status execute(const cli_command *command, cli_request *request, cli_outcome *outcome) {
    if (!(command->flag_groups & MODEL_FLAGS))
        return command->run(request, NULL, outcome);

    leat_model *model;
    leat_status status = request->host->find_model(request, &request->model_path, &outcome->error);
    if (status == LEAT_OK)
        status = leat_job_load_model(request->model_path, &request->model, &model, &outcome->error);
    if (status != LEAT_OK)
        return status;

    status = command->run(request, model, outcome);
    if (status == LEAT_OK && !request->quiet) /* a failure is one line */
        print_model_warnings(model);
    leat_model_destroy(model);
    return status;
}

static void print_failure(const cli_outcome *outcome) {
    fputs("leat: ", stderr);
    print_with_flags(outcome->error.message);
    if (outcome->advice) {
        fputs("; ", stderr);
        print_with_flags(outcome->advice);
    }
    fputc('\n', stderr);
}

static exit_status run_words(const cli_command *command, char **words, const cli_host *host) {
    cli_request request = {host, .verb = command->name};
    cli_outcome outcome = {0};
    exit_status status = EXIT_DONE;
    if (parse_request(command, words, &request, &outcome.error) != LEAT_OK) {
        fprintf(stderr, "leat: %s (see `leat %s --help`)\n", outcome.error.message, command->name);
        status = EXIT_WRONG_USAGE;
    } else if (request.help) {
        print_help(command);
    } else if (execute(command, &request, &outcome) != LEAT_OK) {
        print_failure(&outcome);
        status = EXIT_FAILED;
    } else if (outcome.has_failed_records) {
        status = EXIT_FAILED_RECORDS;
    }
    request_deinit(&request);
    return status;
}

static void refuse_command(const char *name) {
    const char *names[COUNT_OF(commands) + 2] = {[COUNT_OF(commands)] = "--version", "--help"};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        names[i] = commands[i]->name;
    const char *nearest = leat_job_nearest_name(name, names, COUNT_OF(names));

    leat_error error; /* keeps any name on one line */
    if (nearest)
        WRONG_USAGE(&error, "there is no command \"%s\"; did you mean %s?", name, nearest);
    else
        WRONG_USAGE(&error, "there is no command \"%s\"", name);
    fprintf(stderr, "leat: %s (see `leat --help`)\n", error.message);
}

static exit_status dispatch(char **words, const cli_host *host) {
    const char *name = words[0];
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return run_words(commands[i], words + 1, host);

    if (strcmp(name, "--version") == 0) {
        printf("leat %s\n", leat_version());
        return EXIT_DONE;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_overview(stdout);
        return EXIT_DONE;
    }

    refuse_command(name);
    return EXIT_WRONG_USAGE;
}

exit_status cli_main(char **words, const cli_host *host) {
    if (!words[0]) {
        print_overview(stderr);
        return EXIT_WRONG_USAGE;
    }

    /* A limit on file sizes then fails the write, which cleans up, and does not kill. */
    signal(SIGXFSZ, SIG_IGN);

    exit_status status = dispatch(words, host);
    if (status == EXIT_DONE && (fflush(stdout) != 0 || ferror(stdout))) {
        fprintf(stderr, "leat: cannot write to standard output: %s\n", strerror(errno));
        return EXIT_FAILED;
    }
    return status;
}
