/* Every built-in kernel, through the real NVRTC where the toolkit is installed. That needs no GPU.
 */
#include "base/alloc.h"
#include "devices/nvrtc.h"
#include "kernels/gpu/gpu.h"
#include "tests/support/test.h"

#include <elf.h>

enum {
    CAPABILITY = 90
};

static leat_status compile(const leat_gpu_kernel *kernel) {
    char *source, *image;
    leat_gpu_node node = {.types = &(leat_inference){0}};
    assert_ok(leat_gpu_source(kernel, &node, &source, &test_error));
    leat_status status = leat_nvrtc_compile(source, CAPABILITY, &image, &test_error);
    leat_free(source);

    if (status == LEAT_UNSUPPORTED)
        skip();
    if (status == LEAT_OK)
        assert_memory_equal(image, ELFMAG, SELFMAG);
    leat_free(image);
    return status;
}

static void every_kernel_compiles(void **state) {
    (void)state;
    for (const leat_gpu_op *op = leat_gpu_ops; op->files[0]; op++)
        assert_ok(compile(&(leat_gpu_kernel){
            op, .expression = op->expression ? op->expression : "gelu(X) + erf(X) + tanh(X)"}));
}

static void a_fault_is_told_by_the_users_line(void **state) {
    leat_gpu_kernel kernel = {&(leat_gpu_op){0}, .user_source = "LEAT_KERNEL {\n    nonsense;\n}"};
    (void)state;
    assert_fails(compile(&kernel), LEAT_MALFORMED, "kernel.cu(2): error: identifier \"nonsense\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_compiles),
        cmocka_unit_test(a_fault_is_told_by_the_users_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
