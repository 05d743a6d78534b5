/* Slices of several records, each of its own length. */
#include "graph/run/loop.h"

#include "tests/graph/builder.h"

static const int64_t lengths[] = {5, 1, 0, 33, 12, 5};

enum {
    RECORD_COUNT = LEAT_COUNT_OF(lengths)
};

static void assert_as_alone(leat_model *model, const leat_worker_frame *frame, size_t record,
                            leat_tensor *x) {
    leat_tensor *alone[2];
    assert_ok(leat_model_run(model, &(leat_named_tensor){"x", x}, 1, alone, NULL, &test_error));
    for (size_t i = 0; i < leat_model_output_count(model); i++) {
        assert_same_array(leat_worker_frame_output(frame, record, i), &alone[i]->array);
        leat_tensor_release(alone[i]);
    }
}

static void assert_products_are_joined(const leat_worker_frame *frame, size_t record_count) {
    size_t dense_count = 0;
    for (size_t i = 0; i < frame->program->step_count; i++) {
        const leat_node *node = frame->program->steps[i].node;
        bool has_rows = leat_node_is(node, "Dense") || leat_node_is(node, "LayerNormalization");
        assert_int_equal(frame->steps[i].joined, has_rows && record_count > 1);
        dense_count += leat_node_is(node, "Dense");
    }
    assert_int_equal(dense_count, 4);
}

static void run_slices(bool late, bool parallel) {
    leat_model *model = build_model(build_encoder(late), 3);
    leat_tensor *inputs[RECORD_COUNT];
    leat_binding *bindings[RECORD_COUNT];
    leat_piece records[RECORD_COUNT];
    for (size_t r = 0; r < RECORD_COUNT; r++) {
        inputs[r] = random_tensor(r, DIMS(r == 4 ? 2 : 1, lengths[r], ENCODER_WIDTH));
        assert_ok(leat_bind(program_of(model), &inputs[r]->array, &bindings[r], &test_error));
        records[r] = (leat_piece){bindings[r], &inputs[r]->array, .first = 0};
    }

    leat_worker_frame *frame;
    assert_ok(leat_worker_frame_create(program_of(model), &frame, &test_error));
    for (size_t first = 0; first < RECORD_COUNT; first++) {
        size_t count = RECORD_COUNT - first;
        leat_slice slice = {records + first, count, .width = parallel ? LEAT_WIDE : LEAT_NARROW};
        assert_ok(leat_worker_frame_load(frame, &slice, &test_error));
        assert_products_are_joined(frame, count);
        assert_ok(parallel ? leat_dataflow_run(&runner_of(model)->dataflow, frame, &test_error)
                           : leat_loop_run(frame, NULL, &test_error));

        for (size_t r = 0; r < count; r++)
            assert_as_alone(model, frame, r, inputs[first + r]);
        for (size_t i = 0; i < program_of(model)->slot_count; i++)
            assert_true(!frame->slots[i].owned.bytes || program_of(model)->slots[i].is_output);
        leat_worker_frame_unload(frame);
    }

    leat_worker_frame_destroy(frame);
    for (size_t r = 0; r < RECORD_COUNT; r++) {
        leat_shared_release(bindings[r]);
        leat_tensor_release(inputs[r]);
    }
    leat_model_destroy(model);
}

static void each_record_gets_the_bytes_that_it_gets_alone(void **state) {
    (void)state;
    run_slices(false, false);
    run_slices(false, true);
}

static void late_results_are_freed_by_their_last_reader(void **state) {
    (void)state;
    run_slices(true, false);
    run_slices(true, true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_record_gets_the_bytes_that_it_gets_alone),
        cmocka_unit_test(late_results_are_freed_by_their_last_reader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
