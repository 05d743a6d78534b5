/* Every built-in kernel, through the real NVRTC where the toolkit is installed. That needs no GPU.
 */
#include "base/alloc.h"
#include "devices/nvrtc.h"
#include "kernels/gpu/gpu.h"
#include "tests/support/test.h"

#include <elf.h>
#include <string.h>

enum {
    CAPABILITY = 90,
    FUTURE_CAPABILITY = 990,
    RETIRED_CAPABILITY = 20,
    FUTURE_RELEASE = 99
};

static const char empty_kernel[] = "extern \"C\" __global__ void nothing() {}";

static leat_status compile_for(int capability, const char *source, char **image) {
    leat_cuda_target target = {capability, FUTURE_RELEASE};
    return leat_nvrtc_compile(source, target, image, &test_error);
}

/* A skip never returns, so it comes before a test holds anything. */
static void skip_without_nvrtc(void) {
    char *image;
    leat_status status = compile_for(CAPABILITY, empty_kernel, &image);
    leat_free(image);
    if (status == LEAT_UNSUPPORTED && strstr(test_error.message, "kernels need NVRTC"))
        skip();
}

static leat_status compile(const leat_gpu_kernel *kernel) {
    char *source, *image;
    leat_gpu_node node = {.types = &(leat_inference){0}};
    assert_ok(leat_gpu_source(kernel, &node, &source, &test_error));
    leat_status status = compile_for(CAPABILITY, source, &image);
    leat_free(source);

    if (status == LEAT_OK)
        assert_memory_equal(image, ELFMAG, SELFMAG);
    leat_free(image);
    return status;
}

static void every_kernel_compiles(void **state) {
    (void)state;
    skip_without_nvrtc();
    for (const leat_gpu_op *op = leat_gpu_ops; op->files[0]; op++)
        assert_ok(compile(&(leat_gpu_kernel){
            op, .expression = op->expression ? op->expression : "gelu(X) + erf(X) + tanh(X)"}));
}

static void a_fault_is_told_by_the_users_line(void **state) {
    leat_gpu_kernel kernel = {&(leat_gpu_op){0}, .user_source = "LEAT_KERNEL {\n    nonsense;\n}"};
    (void)state;
    skip_without_nvrtc();
    assert_fails(compile(&kernel), LEAT_MALFORMED, "kernel.cu(2): error: identifier \"nonsense\"");
}

static void a_newer_device_gets_ptx_and_a_retired_one_a_reason(void **state) {
    char *image;
    (void)state;
    skip_without_nvrtc();
    assert_ok(compile_for(FUTURE_CAPABILITY, empty_kernel, &image));
    assert_non_null(strstr(image, ".entry nothing"));
    leat_free(image);
    assert_fails(compile_for(RETIRED_CAPABILITY, empty_kernel, &image), LEAT_UNSUPPORTED,
                 "compute capability 2.0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_compiles),
        cmocka_unit_test(a_fault_is_told_by_the_users_line),
        cmocka_unit_test(a_newer_device_gets_ptx_and_a_retired_one_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
