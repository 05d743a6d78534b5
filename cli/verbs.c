/* The commands for texts and pictures. The host has the tokenizer and the picture decoder, and
 * knows a model's own settings. */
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
#define PICTURES                                                                                   \
    "For a model of images, an INPUT is a picture, a folder or glob of them, or a file\n"          \
    "with their paths or bytes. Each result has its picture's path.\n"

enum {
    COMMON_FLAGS = JOB_FLAGS | POOL_FLAGS | SOURCE_FLAGS | INPUT_FLAGS | OUTPUT_FLAGS
};

static leat_status run_verb(const cli_request *request, leat_model *none, cli_outcome *outcome) {
    cli_task task;
    (void)none;
    leat_status status = request->host->load_task(request, &task, &outcome->error);
    if (status != LEAT_OK)
        return status;
    if (!request->quiet)
        fprintf(stderr, "%s: %s\n", request->model_path, task.settings);

    leat_job_options job = request->job;
    job.encoder = task.encoder;
    job.decoder = task.decoder;
    job.output_names = &task.output_name;
    job.output_name_count = task.output_name != NULL;
    status = run_job(request, task.model, job, outcome);
    if (status == LEAT_OK && !request->quiet)
        print_model_warnings(task.model);
    return status;
}

const cli_command embed_command = {
    .name = "embed",
    .operands = OPERANDS,
    .summary = "write a vector for each text or picture",
    .details =
        "Writes a vector for each record, in order, as the output \"embedding\".\n" FILES PICTURES,
    .examples = "  leat embed sentence-transformers/all-MiniLM-L6-v2 corpus.txt -o vectors.npy\n"
                "  leat embed my-model posts/ --column body --keep id -o vectors.parquet\n"
                "  leat embed facebook/dinov2-small photos/ -o vectors.parquet\n",
    .flag_groups = EMBED_FLAGS | COMMON_FLAGS,
    .run = run_verb,
};

const cli_command rerank_command = {
    .name = "rerank",
    .operands = OPERANDS,
    .summary = "score each text for its query",
    .details = "Scores each text for its query, in order, as the output \"score\".\n" FILES,
    .examples = "  leat rerank my-reranker pairs.csv --keep id -o scores.csv\n"
                "  leat rerank my-reranker passages.txt --query \"what is a leat\" -o scores.npy\n",
    .flag_groups = RERANK_FLAGS | COMMON_FLAGS,
    .run = run_verb,
};

const cli_command classify_command = {
    .name = "classify",
    .operands = OPERANDS,
    .summary = "give each text or picture its label",
    .details =
        "Writes each record's best class, in order, as \"label\" and \"score\".\n" FILES PICTURES,
    .examples = "  leat classify my-classifier reviews.csv --keep id -o labels.csv\n"
                "  leat classify microsoft/resnet-50 photos/ --top-k 5 -o labels.parquet\n",
    .flag_groups = CLASSIFY_FLAGS | COMMON_FLAGS,
    .run = run_verb,
};

const cli_command tag_command = {
    .name = "tag",
    .operands = OPERANDS,
    .summary = "find the named entities in each text",
    .details =
        "Writes each text's \"entities\", in order. An entity has a start and an end, which\n"
        "count characters, a label and a score. A long text is covered in windows.\n" FILES,
    .examples = "  leat tag dslim/bert-base-NER news.jsonl --keep id -o entities.jsonl\n",
    .flag_groups = TAG_FLAGS | COMMON_FLAGS,
    .run = run_verb,
};
