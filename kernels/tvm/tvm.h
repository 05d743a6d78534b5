/* TVM's compiled functions as operators. */
#ifndef LEAT_KERNELS_TVM_TVM_H
#define LEAT_KERNELS_TVM_TVM_H

#include "kernels/cpu/cpu.h"
#include "kernels/tvm/abi.h"
#include "kernels/users.h"

/* A node's one attribute, of integers: for each output its leat_dtype, its rank and its sizes. */
#define LEAT_TVM_OUTPUTS "outputs"

/* The operator that calls `function`, whose name it borrows. With NULL it runs only as a kernel. */
leat_op leat_tvm_operator(const char *name, leat_tvm_function *function);

/* From the first of the registry's libraries that defines it; or NULL. Accepts a NULL registry. */
leat_tvm_function *leat_tvm_find(const leat_registry *registry, const char *name);

/* The modules embedded in the library at `path`, if the registry has loaded that; else NULL. */
const uint8_t *leat_tvm_modules(const leat_registry *registry, const char *path,
                                size_t *size_bytes);

/* Points a library's variables at Leat's services. */
void leat_tvm_connect(void *library);

/* Calls a function, and serves it meanwhile. */
leat_status leat_tvm_call(leat_tvm_function *function, leat_tvm_value *arguments, int32_t *kinds,
                          size_t count, const leat_cpu *cpu, leat_error *error);

#endif
