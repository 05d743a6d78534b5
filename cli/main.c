/* The plain command, which needs no Python. For what it cannot do, it says what to install. */
#include "cli/host.h"

#include <string.h>
#include <sys/stat.h>

#define PACKAGE "the `leat` that pip installs"

/* A file that is merely missing is left to the loader, which says so. */
static bool may_be_on_hub(const char *name) {
    const char *slash = strchr(name, '/'), *dot = strrchr(name, '.');
    bool is_file_name = dot && (strcmp(dot, ".onnx") == 0 || strcmp(dot, ".leat") == 0 ||
                                strcmp(dot, ".json") == 0 || strcmp(dot, ".txt") == 0);
    return slash && slash > name && name[0] != '.' && !strchr(slash + 1, '/') && !is_file_name;
}

static leat_status find_model(const cli_request *request, const char **path, leat_error *error) {
    struct stat facts;
    *path = request->model_path;
    if (stat(*path, &facts) != 0 && may_be_on_hub(*path))
        return leat_error_set(error, LEAT_UNSUPPORTED,
                              "\"%s\" is no file or folder; a name on the hub needs " PACKAGE
                              ": pip install 'leat[hub]'",
                              *path);
    if (request->file || request->revision)
        return leat_error_set(error, LEAT_UNSUPPORTED, "--file and --revision need " PACKAGE);
    return LEAT_OK;
}

static leat_status load_task(const cli_request *request, cli_task *task, leat_error *error) {
    bool takes_pictures = strcmp(request->verb, embed_command.name) == 0 ||
                          strcmp(request->verb, classify_command.name) == 0;
    (void)task;
    return leat_error_set(error, LEAT_UNSUPPORTED, "%s needs " PACKAGE ": pip install 'leat[%s]'",
                          request->verb, takes_pictures ? "text,image" : "text");
}

static leat_status find_tables(const cli_request *request, const leat_model *model,
                               const leat_job_tables **tables, leat_error *error) {
    (void)request, (void)model, (void)error;
    *tables = NULL;
    return LEAT_OK;
}

int main(int argc, char **argv) {
    static const cli_host plain = {find_model, load_task, find_tables};
    return (int)cli_main(argv + (argc > 0), &plain);
}
