#include "sched/pool/scope.h"

/* Depths must fall on the way, since the parents of scopes that have ended may form a ring. */
static bool climbs_to(const leat_scope *scope, const leat_scope *whole) {
    size_t least_depth = leat_scope_depth(whole);
    for (size_t last_depth = SIZE_MAX; scope && scope != whole; scope = leat_scope_parent(scope)) {
        size_t depth = leat_scope_depth(scope);
        if (depth <= least_depth || depth >= last_depth)
            return false;
        last_depth = depth;
    }
    return scope != NULL;
}

/* After a graft the old parents may be reused anywhere, so a climb that overlaps one starts again.
 */
bool leat_scope_is_within(const leat_scope *scope, const leat_scope *whole) {
    const leat_scope *root = leat_scope_root(scope);
    if (scope == whole || root == whole || leat_scope_parent(root) == whole)
        return true;
    if (root != leat_scope_root(whole))
        return false;

    for (;;) {
        unsigned graft_count = atomic_load(&root->graft_count);
        bool is_within = climbs_to(scope, whole);
        if (atomic_load(&root->graft_count) == graft_count)
            return is_within;
    }
}
