/* The commands for texts. The host has the tokenizer, and knows a model's own settings. */
#include "cli/host.h"
#include "cli/job.h"
#include "cli/print.h"

#include <stdio.h>

#define OPERANDS "MODEL INPUT... -o OUTPUT [FLAG]..."
#define FILES                                                                                      \
    "MODEL is a name on the Hugging Face hub, a folder, or an ONNX file in one. Flags\n"           \
    "override the settings that it has. An INPUT has a text on each line, or is a\n"               \
    ".parquet, .arrow, .jsonl, .csv or .tsv file; it may be a folder, a glob, or - for\n"          \
    "standard input. OUTPUT has any format that `leat run` writes.\n"

enum {
    COMMON_FLAGS = JOB_FLAGS | POOL_FLAGS | SOURCE_FLAGS | INPUT_FLAGS | OUTPUT_FLAGS
};

static leat_status run_texts(const cli_request *request, const char *verb, cli_outcome *outcome) {
    cli_text_model loaded;
    leat_status status = request->host->load_text_model(request, verb, &loaded, &outcome->error);
    if (status != LEAT_OK)
        return status;
    if (!request->quiet)
        fprintf(stderr, "%s: %s\n", request->model_path, loaded.settings);

    leat_job_options job = request->job;
    job.encoder = loaded.encoder;
    job.output_names = &loaded.output_name;
    job.output_name_count = 1;
    status = run_job(request, loaded.model, job, outcome);
    if (status == LEAT_OK && !request->quiet)
        print_model_warnings(loaded.model);
    return status;
}

static leat_status embed(const cli_request *request, leat_model *none, cli_outcome *outcome) {
    (void)none;
    return run_texts(request, embed_command.name, outcome);
}

static leat_status rerank(const cli_request *request, leat_model *none, cli_outcome *outcome) {
    (void)none;
    return run_texts(request, rerank_command.name, outcome);
}

const cli_command embed_command = {
    .name = "embed",
    .operands = OPERANDS,
    .summary = "write a vector for each text",
    .details = "Writes a vector for each text, in order, as the output \"embedding\".\n" FILES,
    .examples = "  leat embed Xenova/all-MiniLM-L6-v2 corpus.txt -o vectors.npy\n"
                "  leat embed my-model posts/ --column body --keep id -o vectors.parquet\n",
    .flag_groups = EMBED_FLAGS | COMMON_FLAGS,
    .run = embed,
};

const cli_command rerank_command = {
    .name = "rerank",
    .operands = OPERANDS,
    .summary = "score each text for its query",
    .details = "Scores each text for its query, in order, as the output \"score\".\n" FILES,
    .examples = "  leat rerank my-reranker pairs.csv --keep id -o scores.csv\n"
                "  leat rerank my-reranker passages.txt --query \"what is a leat\" -o scores.npy\n",
    .flag_groups = RERANK_FLAGS | COMMON_FLAGS,
    .run = rerank,
};
