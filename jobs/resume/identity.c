#include "jobs/resume/identity.h"

#include "graph/model/fingerprint.h"
#include "kernels/cpu/product.h"

#include <link.h>
#include <string.h>

static const struct {
    const char *key, *phrase;
} parts[] = {
    {"model", "the model"},
    {"plugins", "the code of a plugin"},
    {"encoder", "how records are encoded"},
};

static const char *const reading_options[] = {"columns", "header", "encoding"};

/* ---- Comparing ---- */

/* A long value would push the rest out of the message. */
static leat_phrase value_phrase(const cJSON *value) {
    leat_phrase phrase = {0};
    char *text = cJSON_PrintUnformatted(value);
    leat_phrase_append(&phrase, "%s", text ? text : "another");
    cJSON_free(text);
    return phrase;
}

static const cJSON *option_of(const cJSON *identity, const char *key) {
    static const cJSON absent = {.type = cJSON_NULL};
    const cJSON *value = leat_json_member(leat_json_member(identity, "options"), key);
    return value ? value : &absent;
}

leat_status leat_check_option(const cJSON *was, const cJSON *is, const char *key,
                              leat_error *error) {
    const cJSON *old_value = option_of(was, key), *value = option_of(is, key);
    if (cJSON_Compare(old_value, value, true))
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "an option has changed since its checkpoint: %s was %s, and is %s", key,
                     value_phrase(old_value).chars, value_phrase(value).chars);
}

leat_status leat_check_reading_options(const cJSON *was, const cJSON *is, leat_error *error) {
    for (size_t i = 0; i < LEAT_COUNT_OF(reading_options); i++)
        LEAT_TRY(leat_check_option(was, is, reading_options[i], error));
    return LEAT_OK;
}

static bool is_reading_option(const char *key) {
    for (size_t i = 0; i < LEAT_COUNT_OF(reading_options); i++)
        if (strcmp(key, reading_options[i]) == 0)
            return true;
    return false;
}

leat_status leat_check_identity(const cJSON *was, const cJSON *is, leat_error *error) {
    const cJSON *option;
    cJSON_ArrayForEach(option, leat_json_member(is, "options")) {
        if (!is_reading_option(option->string))
            LEAT_TRY(leat_check_option(was, is, option->string, error));
    }

    /* False stands for a hash that could not be taken, and so matches nothing. */
    for (size_t i = 0; i < LEAT_COUNT_OF(parts); i++)
        if (leat_members_differ(was, is, parts[i].key) ||
            cJSON_IsFalse(leat_json_member(is, parts[i].key)))
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "%s has changed since its checkpoint",
                             parts[i].phrase);
    return LEAT_OK;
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

/* What changes results within one instruction set: the kernels of bytes, by their largest weight;
 * those of bfloat16, by the order of their sums; and under int8, the precision of attention, which
 * is usually int16. */
static leat_phrase product_kernels(const leat_recipe *recipe) {
    const leat_cpu *cpu = &recipe->cpu;
    leat_phrase phrase = {0};
    if (recipe->precision != LEAT_PRECISION_INT8) {
        const leat_product_kernels *bf16 = leat_cpu_kernels(cpu, "bf16");
        leat_phrase_append(&phrase, "%s", leat_precision_name(recipe->precision));
        if (recipe->precision == LEAT_PRECISION_BF16 && strcmp(bf16->set, cpu->name) != 0)
            leat_phrase_append(&phrase, ", %s", bf16->set);
        return phrase;
    }

    const leat_product_kernels *of_attention = leat_cpu_fastest_halves(cpu);
    leat_phrase_append(&phrase, "%s", leat_cpu_kernels(cpu, "int8")->set);
    if (!of_attention || of_attention != cpu->int16)
        leat_phrase_append(&phrase, ", %s", of_attention ? of_attention->set : "f32");
    return phrase;
}

/* ---- Making ---- */

static void add_inputs(leat_document *identity, const leat_sources *sources) {
    cJSON *paths = leat_add_item(identity, identity->root, "input_paths", cJSON_CreateArray());
    cJSON *inputs = leat_add_item(identity, identity->root, "inputs", cJSON_CreateArray());
    for (size_t i = 0; i < sources->files.count; i++) {
        const leat_source *source = &sources->files.items[i];
        cJSON *input = leat_add_item(identity, inputs, NULL, cJSON_CreateObject());
        leat_add_text(identity, paths, NULL, source->path);
        leat_add_text(identity, input, "for", source->input);
        leat_add_count(identity, input, "bytes", source->size_bytes);
    }
}

static void add_encoder(leat_document *identity, const leat_job_encoder *given) {
    cJSON *encoder = leat_add_item(identity, identity->root, "encoder",
                                   given ? cJSON_CreateObject() : cJSON_CreateNull());
    if (!given)
        return;
    leat_add_texts(identity, encoder, "columns", given->columns, given->column_count);
    leat_add_item(identity, encoder, "takes_lines", cJSON_CreateBool(given->takes_lines));
    leat_add_text(identity, encoder, "settings", given->settings);
}

/* A list for each input; or null, if none has any. */
static void add_columns(leat_document *identity, cJSON *options, const leat_feed *feed) {
    bool has_any = false;
    for (size_t i = 0; i < feed->port_count; i++)
        has_any |= leat_feed_columns(feed, i).count > 0;

    cJSON *lists = leat_add_item(identity, options, "columns",
                                 has_any ? cJSON_CreateArray() : cJSON_CreateNull());
    for (size_t i = 0; has_any && i < feed->port_count; i++)
        leat_add_texts(identity, lists, NULL, leat_feed_columns(feed, i).items,
                       leat_feed_columns(feed, i).count);
}

/* Going on past bad records changes no byte before the first, so it is not among these. */
static void add_job_options(leat_document *identity, cJSON *options, const leat_feed *feed) {
    const leat_job_options *given = feed->options;
    leat_add_item(identity, options, "records", cJSON_CreateBool(given->records));
    leat_add_text(identity, options, "mask", given->mask);
    leat_add_count(identity, options, "shard_index", given->shard_index);
    leat_add_count(identity, options, "shard_count", leat_max_size(given->shard_count, 1));
    leat_add_texts(identity, options, "keep", given->kept_columns, given->kept_column_count);
    leat_add_texts(identity, options, "output_names", given->output_names,
                   given->output_name_count);
    add_columns(identity, options, feed);
    leat_add_item(identity, options, "header",
                  given->header == LEAT_HEADER_UNKNOWN
                      ? cJSON_CreateNull()
                      : cJSON_CreateBool(given->header == LEAT_HEADER_PRESENT));
    leat_add_text(identity, options, "encoding", given->encoding);
}

static void add_model_options(leat_document *identity, cJSON *options, const leat_model *model) {
    const leat_recipe *recipe = &model->recipe;
    leat_add_text(identity, options, "precision", leat_precision_name(model->asked_precision));
    leat_add_item(identity, options, "keep_denormals",
                  cJSON_CreateBool(recipe->cpu.keeps_denormals));
    leat_add_item(identity, options, "memory_bytes",
                  recipe->budget.is_given ? cJSON_CreateNumber((double)recipe->budget.bytes)
                                          : cJSON_CreateNull());
    leat_add_text(identity, options, "disable_passes",
                  leat_passes_phrase(recipe->disabled_passes).chars);
    leat_add_text(identity, options, "device",
                  recipe->device ? leat_device_name(recipe->device) : "cpu");
}

/* A file that has been overwritten since it was loaded only rules out resuming. */
static void add_fingerprint(leat_document *identity, const char *key, leat_status status,
                            uint64_t fingerprint) {
    identity->failed |= status == LEAT_OUT_OF_MEMORY;
    if (status == LEAT_OK)
        leat_add_hash(identity, identity->root, key, fingerprint);
    else
        leat_add_item(identity, identity->root, key, cJSON_CreateFalse());
}

leat_status leat_job_identity(const leat_feed *feed, cJSON **identity, leat_error *error) {
    const leat_model *model = feed->engine->model;
    leat_document made = {.root = cJSON_CreateObject()};
    leat_add_text(&made, made.root, "build", build_phrase().chars);
    leat_add_text(&made, made.root, "instruction_set", model->recipe.cpu.name);
    leat_add_text(&made, made.root, "products", product_kernels(&model->recipe).chars);

    uint64_t fingerprint;
    leat_status status = leat_model_fingerprint(model, feed->engine->version, &fingerprint, NULL);
    add_fingerprint(&made, "model", status, fingerprint);
    status = leat_plugin_fingerprint(model, &fingerprint, NULL);
    add_fingerprint(&made, "plugins", status, fingerprint);

    cJSON *options = leat_add_item(&made, made.root, "options", cJSON_CreateObject());
    add_job_options(&made, options, feed);
    add_model_options(&made, options, model);
    add_encoder(&made, feed->options->encoder);
    add_inputs(&made, &feed->sources);
    leat_add_text(&made, made.root, "output", feed->options->output);

    status = leat_document_check(&made, error);
    *identity = status == LEAT_OK ? made.root : NULL;
    if (status != LEAT_OK)
        cJSON_Delete(made.root);
    return status;
}
