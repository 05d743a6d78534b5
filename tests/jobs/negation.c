#include "tests/jobs/negation.h"

#include "tests/support/folder.h"
#include "tests/support/test.h"

/* The escapes are octal. */
static const char onnx[] = "\10\7"                                   /* IR version 7 */
                           ":$"                                      /* the graph */
                           "\n\13\n\1x\22\1y\"\3Neg"                 /* its node */
                           "Z\20\n\1x\22\13\n\t\10\1\22\5\n\3\22\1n" /* its input */
                           "b\3\n\1y"                                /* its output */
                           "B\2\20\15";                              /* opset 13 */

leat_model *negation_load(void) {
    leat_model_options options = {.size = sizeof options, .threads = 1};
    leat_model *model;
    folder_write_bytes("model.onnx", onnx, sizeof onnx - 1);
    assert_ok(leat_model_load("model.onnx", &options, &model, &test_error));
    return model;
}
