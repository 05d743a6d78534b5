#include "graph/model/fingerprint.h"

leat_status leat_model_digest(leat_model *model, uint64_t *digest, leat_error *error) {
    if (!model || !digest)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the model or the digest is NULL");

    leat_model_version *version = leat_version_current(model);
    leat_status status = leat_model_fingerprint(model, version, digest, error);
    leat_shared_release(version);
    LEAT_TRY(status);

    uint64_t plugins;
    LEAT_TRY(leat_plugin_fingerprint(model, &plugins, error));
    *digest ^= plugins;
    return LEAT_OK;
}
