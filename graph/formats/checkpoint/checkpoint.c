#include "graph/formats/checkpoint/checkpoint.h"

#include "graph/formats/checkpoint/architectures/architectures.h"
#include "graph/formats/checkpoint/files/json_file.h"
#include "graph/formats/common/paths.h"

#include <string.h>

/* The parts of a refusal, which together fit in a message. */
enum {
    MOST_PATH_BYTES = 300,
    MOST_CAUSE_BYTES = 600,
    MOST_FOLDER_BYTES = 1000
};

/* ---- What no architecture follows ---- */

static void refuse_remote_code(leat_net *net) {
    static const char stem[] = "AutoModel";
    const cJSON *member, *map = leat_part_setting(net, "auto_map");
    cJSON_ArrayForEach(member, map) {
        if (strncmp(member->string, stem, strlen(stem)) == 0)
            leat_net_refuse(net, LEAT_UNSUPPORTED,
                            "\"auto_map\" says that the model is defined by code that comes with "
                            "it, and Leat never loads remote code");
    }
}

static void check_common_settings(leat_net *net) {
    refuse_remote_code(net);
    leat_require_unset(net, "quantization_config");
    leat_require_unset(net, "pruned_heads");
    leat_require_unset(net, "per_layer_config");
    leat_require_unset(net, "transformers_weights");
    leat_require_flag(net, "add_cross_attention", false);
}

/* ---- Finding the weights ---- */

/* NULL if there is no such file. */
static const char *find_beside(leat_net *net, const char *config_path, const char *name) {
    const char *path = leat_path_beside(&net->shards.region, config_path, name);
    if (!path && leat_net_ok(net))
        net->status = leat_out_of_memory(net->error);
    return leat_net_ok(net) && leat_path_exists(path) ? path : NULL;
}

static void refuse_other_weights(leat_net *net, const char *config_path) {
    if (find_beside(net, config_path, "pytorch_model.bin") ||
        find_beside(net, config_path, "pytorch_model.bin.index.json"))
        leat_net_refuse(net, LEAT_UNSUPPORTED,
                        "the weights are only in pytorch_model.bin, a pickle, which Leat never "
                        "loads since that can run code; expected model.safetensors");
    else
        leat_net_refuse(net, LEAT_NOT_FOUND,
                        "there is no model.safetensors or model.safetensors.index.json beside it");
}

static void open_weights(leat_net *net, const char *config_path, const char *path) {
    if (find_beside(net, config_path, "adapter_config.json")) {
        leat_net_refuse(net, LEAT_UNSUPPORTED,
                        "adapter_config.json puts an adapter over the weights; merge it first");
        return;
    }

    path = path ? path : find_beside(net, config_path, "model.safetensors");
    const char *index = path ? NULL : find_beside(net, config_path, "model.safetensors.index.json");
    if (path)
        net->status = leat_shards_add_file(&net->shards, net->graph, path, net->error);
    else if (index)
        net->status = leat_shards_add_index(&net->shards, net->graph, index, net->error);
    else
        refuse_other_weights(net, config_path);
}

/* ---- The way round a refusal ---- */

/* As one word for a shell; false if it is too long, or a message could not show it as it is. */
static bool try_quote_folder(const char *config_path, char word[MOST_FOLDER_BYTES]) {
    static const char quote[] = "'\\''";
    const char *end = basename(config_path);
    char *to = stpcpy(word, config_path[0] == '/' || config_path[0] == '.' ? "'" : "'./");
    for (const char *at = config_path; at < end; at++) {
        if ((unsigned char)*at < ' ' || *at == '\x7f' ||
            to + sizeof quote + 1 > word + MOST_FOLDER_BYTES)
            return false;
        to = *at == '\'' ? stpcpy(to, quote) : mempcpy(to, at, 1);
    }
    stpcpy(to, "'");
    return true;
}

static void advise_export(const char *config_path, leat_error *error) {
    char folder[MOST_FOLDER_BYTES];
    leat_error shown; /* with its escapes */
    leat_error_set(&shown, error->status, "%s", config_path);
    size_t skipped = strlen(shown.message) - leat_min_size(strlen(shown.message), MOST_PATH_BYTES);

    leat_error_set(
        error, error->status,
        "\"%s%s\": %.*s. To export it to ONNX instead: optimum-cli export onnx --model %s "
        "OUT",
        skipped ? "..." : "", shown.message + skipped, MOST_CAUSE_BYTES, error->message,
        try_quote_folder(config_path, folder) ? folder : "FOLDER");
}

/* ---- Building ---- */

static void build(leat_net *net, const char *config_path, const char *weights_path) {
    leat_head head;
    check_common_settings(net);
    const leat_architecture *architecture = leat_choose_architecture(net, &head);
    if (!architecture)
        return;

    open_weights(net, config_path, weights_path);
    if (!leat_net_ok(net))
        return;

    architecture->build(net, head);
    leat_check_left_over(net);

    /* An operator's own rules may refuse the sizes too. */
    net->is_refused |= net->status == LEAT_UNSUPPORTED || net->status == LEAT_INVALID_ARGUMENT;
}

leat_status leat_read_checkpoint(leat_graph *graph, const char *config_path,
                                 const char *weights_path, leat_error *error) {
    cJSON *config;
    leat_net net = {graph, .root = "", .error = error};
    if (leat_net_keep(&net, leat_read_json_file(graph, config_path, &config, error))) {
        net.config = config;
        build(&net, config_path, weights_path);
    }
    if (net.is_refused && error)
        advise_export(config_path, error);

    leat_table_deinit(&net.used_modules);
    leat_shards_deinit(&net.shards);
    cJSON_Delete(config);
    return net.status;
}
