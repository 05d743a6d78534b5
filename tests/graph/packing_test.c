#include "graph/formats/pack/pack.h"
#include "tests/graph/builder.h"
#include "tests/support/faults.h"
#include "tests/support/folder.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_PACK_BYTES = 1 << 17
};

static leat_tensor *encode(leat_model *model) {
    leat_tensor *x = random_tensor(1, DIMS(2, 5, ENCODER_WIDTH)), *y = run_once(model, x);
    leat_tensor_release(x);
    return y;
}

static leat_model *load(const char *path) {
    leat_model *model;
    assert_ok(leat_model_load(path, NULL, &model, &test_error));
    return model;
}

static void a_pack_gives_the_same_bytes_from_its_image(void **state) {
    leat_model *model = build_model(build_encoder(false), 1);
    (void)state;
    assert_ok(leat_model_pack(model, "a.leat", &test_error));
    leat_model *packed = load("a.leat");
    assert_true(program_of(packed)->is_mapped);

    /* It replaces the file that it is mapped from. */
    assert_ok(leat_model_pack(packed, "a.leat", &test_error));
    leat_model *again = load("a.leat");

    leat_tensor *results[] = {encode(model), encode(packed), encode(again)};
    assert_same_array(&results[1]->array, &results[0]->array);
    assert_same_array(&results[2]->array, &results[0]->array);
    assert_int_equal(folder_entry_count(), 1);

    leat_model *models[] = {model, packed, again};
    for (size_t i = 0; i < LEAT_COUNT_OF(models); i++) {
        leat_model_destroy(models[i]);
        leat_tensor_release(results[i]);
    }
}

static void a_frame_keeps_a_weight_whose_pack_is_overwritten(void **state) {
    leat_graph *graph = build_graph();
    leat_value *x = build_input(graph, "x", DIMS(BATCH, 64)),
               *w = build_weight(graph, DIMS(64, 64));
    build_output(graph, build_node(graph, "MatMul", LEAT_VALUES(x, w)));
    leat_model *model = build_model(graph, 1);
    (void)state;
    assert_ok(leat_model_pack(model, "a.leat", &test_error));
    leat_model *packed = load("a.leat");

    leat_frame *early, *late;
    leat_tensor *weight;
    assert_ok(leat_frame_create(leat_model_graph(packed), &early, &test_error));
    assert_ok(leat_frame_create(leat_model_graph(packed), &late, &test_error));
    assert_ok(leat_frame_get(early, (leat_value_id)w->id, &weight, &test_error));

    static const char zeros[MOST_PACK_BYTES];
    int descriptor = open("a.leat", O_WRONLY);
    assert_int_equal(write(descriptor, zeros, sizeof zeros), sizeof zeros);
    close(descriptor);
    assert_same_array(&weight->array, &w->tensor->array);
    assert_fails(leat_frame_get(late, (leat_value_id)w->id, &weight, &test_error), LEAT_IO_ERROR,
                 "has been overwritten");

    leat_frame_destroy(early);
    leat_frame_destroy(late);
    leat_model_destroy(packed);
    leat_model_destroy(model);
}

static leat_status pack_and_load(void *model, leat_error *error) {
    leat_model *packed;
    leat_model_options options = {.size = sizeof options, .pool = leat_model_pool(model)};
    LEAT_TRY(leat_model_pack(model, "a.leat", error));
    LEAT_TRY(leat_model_load("a.leat", &options, &packed, error));
    leat_model_destroy(packed);
    return LEAT_OK;
}

static void any_allocation_may_fail(void **state) {
    leat_graph *graph = build_graph();
    leat_value *x = build_input(graph, "x", DIMS(BATCH, 4));
    build_output(graph,
                 build_node(graph, "MatMul", LEAT_VALUES(x, build_weight(graph, DIMS(4, 4)))));
    leat_model *model = build_model(graph, 1);
    (void)state;

    faults_sweep(pack_and_load, model);
    assert_int_equal(folder_entry_count(), 1);
    leat_model_destroy(model);
}

/* As a file that Leat did not write might be: any records, under the right checksum. */
static void any_records_are_read_or_refused(void **state) {
    static uint8_t whole[MOST_PACK_BYTES], bytes[MOST_PACK_BYTES];
    leat_model *model = build_model(build_encoder(true), 1);
    (void)state;
    assert_ok(leat_model_pack(model, "a.leat", &test_error));
    size_t size_bytes = folder_read_bytes("a.leat", whole, sizeof whole), refused_count = 0;

    uint64_t seed = 1;
    leat_model_options options = {.size = sizeof options, .pool = leat_model_pool(model)};
    for (size_t round = 0; round < 600; round++) {
        leat_pack_header header;
        memcpy(&header, memcpy(bytes, whole, size_bytes), sizeof header);
        size_t at = header.graph_offset +
                    test_random_below(&seed, header.image_offset - header.graph_offset);
        bytes[at] = round % 2 ? (uint8_t)test_random(&seed) : (uint8_t)(bytes[at] + 1);
        header.source_checksum =
            XXH3_64bits(bytes + LEAT_PACK_ALIGNMENT, header.image_offset - LEAT_PACK_ALIGNMENT);
        folder_write_bytes("b.leat", memcpy(bytes, &header, sizeof header), size_bytes);

        leat_model *damaged;
        refused_count += leat_model_load("b.leat", &options, &damaged, &test_error) != LEAT_OK;
        leat_model_destroy(damaged);
    }
    assert_in_range(refused_count, 300, 599);
    leat_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_pack_gives_the_same_bytes_from_its_image),
        folder_test(a_frame_keeps_a_weight_whose_pack_is_overwritten),
        folder_test(any_allocation_may_fail),
        folder_test(any_records_are_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
