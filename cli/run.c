#include "cli/columns.h"
#include "cli/job.h"

static leat_status run(const cli_request *request, leat_model *model, cli_outcome *outcome) {
    leat_job_options job = request->job;
    column_lists columns;
    leat_status status = read_columns(&request->columns, model, &columns, &outcome->error);
    job.column_lists = columns.items;
    job.column_list_count = columns.count;
    if (status == LEAT_OK)
        status = run_job(request, model, job, outcome);
    column_lists_deinit(&columns);
    return status;
}

const cli_command run_command = {
    .name = "run",
    .operands = "MODEL INPUT... -o OUTPUT [FLAG]...",
    .summary = "run a model on files of records, and write its outputs",
    .details = "Runs a model on any number of records, in order. MODEL is a file, a folder, or\n"
               "a name on the Hugging Face hub. Files are .parquet, .arrow, .npy, .npz,\n"
               ".safetensors, .jsonl, .csv or .tsv; the last three may end in .gz or .zst.\n"
               "An INPUT is FILE or NAME=FILE; FILE may be a folder, a glob, or - for JSON Lines\n"
               "on standard input. OUTPUT appears only when it is complete.\n"
               "A job that was stopped goes on from its checkpoint when it is run again.\n",
    .examples = "  leat run model.onnx rows/ -o scores.parquet --keep id --keep-going\n"
                "  leat run model.onnx rows.csv -o scores.csv --columns age,income,visits\n"
                "  leat run bert.onnx tokens.npz -o vectors.npy --mask attention_mask \\\n"
                "      --pool mean --normalize\n"
                "  leat run resnet.onnx x.npy -o top.jsonl --softmax --top-k 5 --channels-last \\\n"
                "      --image-mean 0.485,0.456,0.406 --image-std 0.229,0.224,0.225\n"
                "  leat run model.onnx 'day-*.jsonl.gz' -o part-0.npz --shard 0/4\n",
    .flag_groups = JOB_FLAGS | POOL_FLAGS | SOURCE_FLAGS | MODEL_FLAGS | INPUT_FLAGS |
                   OUTPUT_FLAGS | COLUMN_FLAGS | RECORD_FLAGS,
    .run = run,
};
