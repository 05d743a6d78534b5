#include "jobs/out/table_schema.h"

#include "graph/model/columns.h"
#include "jobs/arrow/metadata.h"
#include "jobs/arrow/pack.h"
#include "jobs/arrow/pandas.h"
#include "jobs/out/classes.h"
#include "jobs/out/text_sink.h"
#include "jobs/rows/layout.h"

#define REASON_NAME "error"
#define CLASSES_KEY "leat.classes"

/* The name is copied. False when memory runs out. */
static bool init_type(leat_arrow_type *type, const char *name, const char *format,
                      size_t child_count, leat_region *region) {
    *type = (leat_arrow_type){
        .format = leat_region_string(region, format, strlen(format)),
        .name = leat_region_string(region, name, strlen(name)),
        .flags = ARROW_FLAG_NULLABLE,
        .children = leat_region_alloc(region, child_count, sizeof *type),
        .child_count = child_count,
    };
    if (type->format)
        leat_arrow_type_set_format(type, type->format);
    return type->format && type->name && type->children;
}

/* ---- Kept columns ---- */

static const leat_arrow_type *kept_type_of(const leat_layout *layout, size_t kept) {
    if (kept == layout->kept_paths)
        return layout->paths.type;

    size_t field = 0;
    while (layout->fields.items[field].kept != kept)
        field++;
    return &layout->table->children[field];
}

/* The one that holds those of all files; NULL if they are text. */
static leat_status find_kept_type(const leat_sink *sink, const leat_feed *feed, size_t kept,
                                  const leat_arrow_type **found, leat_error *error) {
    const char *path = NULL;
    *found = NULL;
    for (size_t i = 0; i < feed->layouts.count && feed->layouts.items[i]->table; i++) {
        const leat_layout *layout = feed->layouts.items[i];
        const leat_arrow_type *type = kept_type_of(layout, kept);
        if (*found && leat_arrow_holds(*found, type))
            continue;
        if (*found && !leat_arrow_holds(type, *found))
            return LEAT_FAIL(
                error, LEAT_INVALID_ARGUMENT,
                "cannot keep column \"%s\": it is of type %s in \"%s\", and of type %s in \"%s\"",
                sink->options->kept_columns[kept], leat_arrow_type_phrase(type).chars, layout->path,
                leat_arrow_type_phrase(*found).chars, path);
        *found = type;
        path = layout->path;
    }
    return LEAT_OK;
}

leat_status leat_check_kept_types(const leat_sink *sink, const leat_feed *feed, leat_error *error) {
    const leat_source *table = NULL, *text = NULL;
    for (size_t i = 0; i < feed->sources.files.count; i++) {
        const leat_source *source = &feed->sources.files.items[i];
        if (!leat_kind_is_tensors(source->kind))
            *(leat_kind_is_table(source->kind) ? &table : &text) = source;
    }
    if (table && text && sink->options->kept_column_count > 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "cannot keep column \"%s\": it has a type in \"%s\", and is text in "
                         "\"%s\"; expected files of one kind",
                         sink->options->kept_columns[0], table->path, text->path);

    const leat_arrow_type *type;
    for (size_t i = 0; i < sink->options->kept_column_count; i++)
        LEAT_TRY(find_kept_type(sink, feed, i, &type, error));
    return LEAT_OK;
}

/* Parquet has no views, and few readers do. */
static const char *plain_format(const leat_arrow_type *type) {
    if (!type->is_view)
        return type->format;
    return type->kind == LEAT_ARROW_LIST ? "+L" : type->kind == LEAT_ARROW_STRING ? "U" : "Z";
}

/* A dictionary stays one only as a whole column, and of simple values. */
static bool copy_type(const leat_arrow_type *from, const char *name, bool is_column,
                      leat_region *region, leat_arrow_type *type) {
    const leat_arrow_type *values = leat_arrow_decoded(from);
    bool is_simple = leat_arrow_is_bytes(values) || leat_arrow_is_fixed(values);
    const leat_arrow_type *model = is_column && is_simple ? from : values;
    if (!init_type(type, name, plain_format(model), model->child_count, region))
        return false;

    type->kind = model->kind;
    type->flags = model == from ? from->flags : from->flags & ARROW_FLAG_NULLABLE;
    type->flags |= is_column ? ARROW_FLAG_NULLABLE : 0;
    type->metadata_bytes = model->metadata_bytes;
    if (model->metadata)
        type->metadata = leat_region_copy(region, model->metadata, model->metadata_bytes, 1);

    bool is_whole = type->metadata || !model->metadata;
    for (size_t i = 0; is_whole && i < model->child_count; i++)
        is_whole = copy_type(&model->children[i], model->children[i].name, false, region,
                             &type->children[i]);
    return is_whole;
}

static leat_status make_kept(const leat_sink *sink, const leat_feed *feed, size_t kept,
                             leat_region *region, leat_arrow_type *type, leat_error *error) {
    const char *name = sink->kept_names[kept];
    const leat_arrow_type *found;
    LEAT_TRY(find_kept_type(sink, feed, kept, &found, error));
    bool is_made = found ? copy_type(found, name, true, region, type)
                         : init_type(type, name, leat_arrow_format_of(LEAT_STRING), 0, region);
    return is_made ? LEAT_OK : leat_out_of_memory(error);
}

/* ---- Outputs ---- */

static int record_axis_of(const leat_sink *sink, size_t output) {
    const leat_runner *runner = sink->engine->runner;
    return runner ? runner->program->output_record_axes[output]
                  : sink->engine->model->outputs[output].batch_axis;
}

bool leat_is_scalar_column(const leat_sink *sink, size_t output, const leat_array *array) {
    return array->count == 1 && leat_port_width(&sink->engine->model->outputs[output],
                                                record_axis_of(sink, output)) == 1;
}

/* The shape, with LEAT_FREE_DIM for each size that the model does not promise. */
static leat_array column_form(const leat_sink *sink, size_t output, leat_array shape) {
    const leat_port *port = &sink->engine->model->outputs[output];
    int record_axis = record_axis_of(sink, output);
    bool is_bare = record_axis >= 0 && shape.rank + 1 == port->rank;
    if (leat_is_scalar_column(sink, output, &shape))
        shape.rank = 0;

    for (int axis = 0; axis < shape.rank; axis++) {
        bool is_fixed = (is_bare || shape.rank == port->rank) && shape.dims[axis] > 0 &&
                        shape.dims[axis] <= INT32_MAX &&
                        port->dims[axis + (is_bare && axis >= record_axis)] == shape.dims[axis];
        shape.dims[axis] = is_fixed ? shape.dims[axis] : LEAT_FREE_DIM;
    }
    return shape;
}

bool leat_suits_column(const leat_sink *sink, const leat_outlet *outlet, const leat_array *shape) {
    leat_array first = column_form(sink, outlet->port, outlet->shape),
               own = column_form(sink, outlet->port, *shape);
    bool suits = own.dtype == first.dtype && own.rank == first.rank;
    for (int axis = 0; suits && axis < first.rank; axis++)
        suits = first.dims[axis] == LEAT_FREE_DIM || first.dims[axis] == own.dims[axis];
    return suits;
}

static bool make_lists(const leat_array *form, const char *name, leat_region *region,
                       leat_arrow_type *type) {
    for (int axis = 0; axis < form->rank; axis++, type = type->children, name = "item") {
        leat_phrase format = {0};
        leat_phrase_append(&format, form->dims[axis] < 0 ? "+l" : "+w:%d", (int)form->dims[axis]);
        if (!init_type(type, name, format.chars, 1, region))
            return false;
    }
    return init_type(type, name, leat_arrow_format_of(leat_packed_dtype(form->dtype)), 0, region);
}

/* A list of scores does not say which class each is for, as the names in a CSV header do. */
static leat_status note_classes(const leat_sink *sink, const leat_outlet *outlet,
                                leat_region *region, leat_arrow_type *type, leat_error *error) {
    leat_tensor *classes;
    LEAT_TRY(leat_find_classes(sink->engine->model, outlet->port, &classes, error));
    if (!classes || classes->array.count != outlet->shape.count) {
        leat_tensor_release(classes);
        return LEAT_OK;
    }

    leat_text list = {0};
    leat_put_json_array(&list, &classes->array);
    leat_close_list(&list, ',', "");
    leat_text_add(&list, "", 1);
    bool is_noted = !list.failed && leat_arrow_set_entry(type, CLASSES_KEY, list.chars, region);
    leat_free(list.chars);
    leat_tensor_release(classes);
    return is_noted ? LEAT_OK : leat_out_of_memory(error);
}

static bool make_items(const leat_sink *sink, leat_region *region, leat_arrow_type *type) {
    bool is_whole = init_type(type, leat_sink_list(sink), "+l", 1, region) &&
                    init_type(type->children, "item", "+s", sink->outlets.count, region);
    for (size_t i = 0; is_whole && i < sink->outlets.count; i++) {
        const leat_outlet *outlet = &sink->outlets.items[i];
        is_whole = init_type(&type->children->children[i], outlet->name,
                             leat_arrow_format_of(outlet->shape.dtype), 0, region);
    }
    return is_whole;
}

static leat_status make_output(const leat_sink *sink, const leat_outlet *outlet,
                               leat_region *region, leat_arrow_type *type, leat_error *error) {
    leat_array form =
        outlet->field ? outlet->shape : column_form(sink, outlet->port, outlet->shape);
    if (!(leat_sink_list(sink) ? make_items(sink, region, type)
                               : make_lists(&form, outlet->name, region, type)))
        return leat_out_of_memory(error);
    return outlet->field ? LEAT_OK : note_classes(sink, outlet, region, type, error);
}

/* ---- All ---- */

static bool has_name(const leat_arrow_type *columns, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(columns[i].name, name) == 0)
            return true;
    return false;
}

/* It gets underscores in front for as long as another column has its name. */
static bool make_reason(leat_arrow_type *columns, size_t index, leat_region *region) {
    char *start = leat_region_alloc(region, index + sizeof REASON_NAME, 1);
    if (!start)
        return false;
    char *name = memcpy(start + index, REASON_NAME, sizeof REASON_NAME);
    while (has_name(columns, index, name))
        *--name = '_';
    return init_type(&columns[index], name, leat_arrow_format_of(LEAT_STRING), 0, region);
}

leat_status leat_make_table_type(const leat_sink *sink, const leat_feed *feed, leat_region *region,
                                 leat_arrow_type *type, leat_error *error) {
    size_t kept_count = sink->options->kept_column_count;
    size_t count = kept_count + leat_count_output_columns(sink);
    if (!init_type(type, "", "+s", count + sink->options->keep_going, region))
        return leat_out_of_memory(error);
    for (size_t i = 0; i < kept_count; i++)
        LEAT_TRY(make_kept(sink, feed, i, region, &type->children[i], error));
    if (kept_count > 0 && feed->layouts.count > 0 && feed->layouts.items[0]->table)
        LEAT_TRY(leat_pandas_pass_on(feed->layouts.items[0], type, region, error));

    for (size_t i = kept_count; i < count; i++)
        LEAT_TRY(make_output(sink, &sink->outlets.items[i - kept_count], region, &type->children[i],
                             error));

    bool is_whole = !sink->options->keep_going || make_reason(type->children, count, region);
    return is_whole ? LEAT_OK : leat_out_of_memory(error);
}
