#include "jobs/identity.h"

#include "graph/fingerprint.h"
#include "jobs/tuning.h"

#include <inttypes.h>
#include <link.h>
#include <string.h>
#include <xxhash.h>

static const struct {
    const char *key, *phrase;
} parts[] = {
    {"build", "Leat's build"}, {"instruction_set", "the instruction set"},
    {"model", "the model"},    {"inputs", "the input"},
    {"options", "an option"},  {"encoder", "how texts are encoded"},
};

const char *leat_identity_change(const cJSON *was, const cJSON *is) {
    for (size_t i = 0; i < LEAT_COUNT_OF(parts); i++)
        if (!cJSON_Compare(cJSON_GetObjectItemCaseSensitive(was, parts[i].key),
                           cJSON_GetObjectItemCaseSensitive(is, parts[i].key), true))
            return parts[i].phrase;
    return NULL;
}

cJSON *leat_json_add(cJSON *parent, const char *key, cJSON *item, bool *is_whole) {
    if (key ? cJSON_AddItemToObject(parent, key, item) : cJSON_AddItemToArray(parent, item))
        return item;
    cJSON_Delete(item);
    *is_whole = false;
    return NULL;
}

/* A name need not be UTF-8, but JSON must. */
static cJSON *create_text(const char *string) {
    if (!string)
        return cJSON_CreateNull();
    if (leat_is_utf8(string))
        return cJSON_CreateString(string);

    leat_text text = {0};
    leat_text_escape(&text, string, LEAT_DIALECT_LINE);
    cJSON *item = text.failed ? NULL : cJSON_CreateString(text.chars);
    leat_free(text.chars);
    return item;
}

static cJSON *create_hash(uint64_t hash) {
    leat_phrase digits = {0};
    leat_phrase_append(&digits, "%016" PRIx64, hash);
    return cJSON_CreateString(digits.chars);
}

/* ---- The build ---- */

static void append_build_id(const char *at, const char *end, leat_phrase *phrase) {
    while (at + sizeof(ElfW(Nhdr)) <= end) {
        const ElfW(Nhdr) *note = (const void *)at;
        const char *value = at + sizeof *note + leat_round_up(note->n_namesz, sizeof(ElfW(Word)));
        for (size_t i = 0; note->n_type == NT_GNU_BUILD_ID && i < note->n_descsz; i++)
            leat_phrase_append(phrase, "%s%02x", i ? "" : "+", (uint8_t)value[i]);
        at = value + leat_round_up(note->n_descsz, sizeof(ElfW(Word)));
    }
}

/* Of the executable or library that this code is in. */
static int find_build_id(struct dl_phdr_info *object, size_t size, void *phrase) {
    const ElfW(Phdr) *first = object->dlpi_phdr, *end = first + object->dlpi_phnum;
    uintptr_t here = (uintptr_t)parts - object->dlpi_addr;
    bool is_own = false;
    for (const ElfW(Phdr) *segment = first; segment < end; segment++)
        is_own |= segment->p_type == PT_LOAD && here - segment->p_vaddr < segment->p_memsz;

    for (const ElfW(Phdr) *segment = first; is_own && segment < end; segment++) {
        const char *start = (const char *)parts - here + segment->p_vaddr;
        if (segment->p_type == PT_NOTE)
            append_build_id(start, start + segment->p_memsz, phrase);
    }
    (void)size;
    return is_own;
}

static leat_phrase build_phrase(void) {
    leat_phrase phrase = {LEAT_VERSION};
    dl_iterate_phdr(find_build_id, &phrase);
    return phrase;
}

/* ---- Inputs ---- */

/* Hashing all of a file would read it twice, so its time stands for the middle. */
static leat_status hash_source(const leat_source *source, uint64_t *hash, leat_error *error) {
    char ends[2][LEAT_HASHED_END_BYTES] = {0};
    size_t size_bytes = leat_min_size(source->size_bytes, LEAT_HASHED_END_BYTES);
    leat_file *file;
    LEAT_TRY(leat_file_open(source->path, &file, error));
    leat_status status = leat_file_read(file, 0, ends[0], size_bytes, error);
    if (status == LEAT_OK)
        status = leat_file_read(file, source->size_bytes - size_bytes, ends[1], size_bytes, error);
    leat_file_close(file);

    *hash = XXH3_64bits_withSeed(ends, sizeof ends, (uint64_t)source->modified_ns);
    return status;
}

static leat_status add_inputs(cJSON *identity, const leat_sources *sources, bool *is_whole,
                              leat_error *error) {
    cJSON *paths = leat_json_add(identity, "input_paths", cJSON_CreateArray(), is_whole);
    cJSON *inputs = leat_json_add(identity, "inputs", cJSON_CreateArray(), is_whole);
    for (size_t i = 0; i < sources->files.count; i++) {
        const leat_source *source = &sources->files.items[i];
        uint64_t hash = 0;

        /* A shard that has been read and then removed only rules out resuming. */
        if (!source->is_pipe && hash_source(source, &hash, NULL) == LEAT_OUT_OF_MEMORY)
            return leat_out_of_memory(error);
        cJSON *input = leat_json_add(inputs, NULL, cJSON_CreateObject(), is_whole);
        leat_json_add(paths, NULL, create_text(source->path), is_whole);
        leat_json_add(input, "for", create_text(source->input), is_whole);
        leat_json_add(input, "bytes", cJSON_CreateNumber((double)source->size_bytes), is_whole);
        leat_json_add(input, "stamp", create_hash(hash), is_whole);
    }
    return LEAT_OK;
}

/* ---- The whole ---- */

static void add_names(cJSON *parent, const char *key, const char *const *names, size_t count,
                      bool *is_whole) {
    cJSON *list = leat_json_add(parent, key, cJSON_CreateArray(), is_whole);
    for (size_t i = 0; i < count; i++)
        leat_json_add(list, NULL, create_text(names[i]), is_whole);
}

static void add_encoder(cJSON *identity, const leat_job_encoder *given, bool *is_whole) {
    cJSON *encoder = leat_json_add(identity, "encoder",
                                   given ? cJSON_CreateObject() : cJSON_CreateNull(), is_whole);
    if (!given)
        return;
    add_names(encoder, "columns", given->columns, given->column_count, is_whole);
    leat_json_add(encoder, "takes_lines", cJSON_CreateBool(given->takes_lines), is_whole);
    leat_json_add(encoder, "settings", create_text(given->settings), is_whole);
}

/* Going on past bad records changes no byte before the first, so it is not among these. */
static void add_options(cJSON *identity, const leat_feed *feed, bool *is_whole) {
    const leat_job_options *given = feed->options;
    const leat_recipe *recipe = &feed->mapper->model->recipe;
    cJSON *options = leat_json_add(identity, "options", cJSON_CreateObject(), is_whole);
    leat_json_add(options, "records", cJSON_CreateBool(given->records), is_whole);
    leat_json_add(options, "mask", create_text(given->mask), is_whole);
    leat_json_add(options, "shard_index", cJSON_CreateNumber((double)given->shard_index), is_whole);
    leat_json_add(options, "shard_count",
                  cJSON_CreateNumber((double)leat_max_size(given->shard_count, 1)), is_whole);
    leat_json_add(options, "precision", create_text(leat_precision_name(recipe->precision)),
                  is_whole);
    leat_json_add(options, "keep_denormals", cJSON_CreateBool(recipe->cpu.keeps_denormals),
                  is_whole);
    leat_json_add(options, "memory_bytes",
                  recipe->budget.is_given ? cJSON_CreateNumber((double)recipe->budget.bytes)
                                          : cJSON_CreateNull(),
                  is_whole);
    add_names(options, "keep", given->kept_columns, given->kept_column_count, is_whole);
    add_names(options, "output_names", given->output_names, given->output_name_count, is_whole);
}

leat_status leat_job_identity(const leat_feed *feed, cJSON **identity, leat_error *error) {
    const leat_mapper *mapper = feed->mapper;
    bool is_whole = true;
    *identity = cJSON_CreateObject();

    /* Likewise a model file that has been overwritten. */
    uint64_t fingerprint;
    leat_status status = leat_model_fingerprint(mapper->model, mapper->version, &fingerprint, NULL);
    leat_json_add(*identity, "model", create_hash(status == LEAT_OK ? fingerprint : 0), &is_whole);
    leat_json_add(*identity, "build", create_text(build_phrase().chars), &is_whole);
    leat_json_add(*identity, "instruction_set", create_text(mapper->model->recipe.cpu.name),
                  &is_whole);
    leat_json_add(*identity, "output", create_text(feed->options->output), &is_whole);
    add_options(*identity, feed, &is_whole);
    add_encoder(*identity, feed->options->encoder, &is_whole);

    LEAT_TRY(add_inputs(*identity, &feed->sources, &is_whole, error));
    return is_whole && status != LEAT_OUT_OF_MEMORY ? LEAT_OK : leat_out_of_memory(error);
}
