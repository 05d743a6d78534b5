#include "graph/formats/common/sniff.h"

#include "base/sizes.h"

#include <string.h>

// clang-format off
#define SIGNATURE(offset, bytes, kind) {offset, bytes, sizeof(bytes) - 1, kind}
// clang-format on

static const struct {
    size_t offset;
    const char *bytes;
    size_t size;
    const char *kind;
} signatures[] = {
    /* The upper half of its header's length, and then the header. The lower half may be anything.
     */
    SIGNATURE(4, "\0\0\0\0{", "a safetensors file, which holds weights but no graph"),
    SIGNATURE(0, "version https://git-lfs", "a Git LFS pointer (`git lfs pull` fetches the file)"),
    SIGNATURE(0, "PK\3\4", "a zip archive, such as a PyTorch checkpoint or a .npz file"),
    SIGNATURE(0, "\x80\2", "a Python pickle, such as an old PyTorch checkpoint"),
    SIGNATURE(0, "\x80\4", "a Python pickle"),
    SIGNATURE(0, "\x80\5", "a Python pickle"),
    SIGNATURE(0, "\x93NUMPY", "a .npy file"),
    SIGNATURE(0, "\x89HDF", "an HDF5 file, such as a Keras model"),
    SIGNATURE(0, "\x1f\x8b", "a gzip archive"),
    SIGNATURE(0, "\xb7\x9c\x04\x05\x4f\x8d\xe5\xf7",
              "TVM's .params, which hold weights but no graph"),
    SIGNATURE(0, "GGUF", "a GGUF file"),
    SIGNATURE(4, "TFL3", "a TensorFlow Lite model"),
    SIGNATURE(4, "ORTM", "a model in ONNX Runtime's own .ort format"),
};

/* Past white space and a byte order mark. */
static int first_visible_byte(leat_bytes file) {
    static const char invisible[] = " \t\r\n\xef\xbb\xbf";
    for (size_t i = 0; i < file.size; i++)
        if (!memchr(invisible, file.data[i], sizeof invisible - 1))
            return file.data[i];
    return 0;
}

const char *leat_sniff(leat_bytes file) {
    if (file.size == 0)
        return "an empty file";

    for (size_t i = 0; i < LEAT_COUNT_OF(signatures); i++)
        if (signatures[i].offset + signatures[i].size <= file.size &&
            memcmp(file.data + signatures[i].offset, signatures[i].bytes, signatures[i].size) == 0)
            return signatures[i].kind;

    switch (first_visible_byte(file)) {
    case '<':
        return "an HTML page or XML";
    case '{':
        return "JSON";
    default:
        return NULL;
    }
}
