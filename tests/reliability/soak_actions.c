#include "tests/reliability/soak_actions.h"

#include "base/sizes.h"
#include "tests/reliability/specimens.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_MODELS = 16,
    VARIANT_COUNT = 2, /* of the weights: version v has variant v % VARIANT_COUNT */
    RECORD_CASES = 4,  /* the first cases, which have a batch of 1 */
    CASE_COUNT = 8,
    LONGEST = 24,
    MAPPED_COUNT = 10,
    SUBMITTED_COUNT = 5,
    MEMORY_BYTES = 4 << 20,
    CHILD_SECONDS = 120, /* after which a child has hung */
};

typedef struct subject {
    const specimen *kind;
    leat_model *model;
    pthread_mutex_t swap_lock;
    leat_tensor *inputs[CASE_COUNT], *expected[VARIANT_COUNT][CASE_COUNT];
} subject;

static subject subjects[MOST_MODELS];
static size_t subject_count;
static leat_tensor *weights[VARIANT_COUNT];

/* Of the runs that other threads may cancel. */
static pthread_mutex_t token_lock = PTHREAD_MUTEX_INITIALIZER;
static leat_cancel_token *tokens[SOAK_THREAD_COUNT];
static atomic_size_t stopped_count;

/* ---- Checks ---- */

static void require(bool holds, const subject *s, const char *complaint) {
    if (holds)
        return;
    fprintf(stderr, "soak: %s: %s\n", s->kind->name, complaint);
    _exit(EXIT_FAILURE);
}

static void require_ok(leat_status status, const subject *s) {
    require(status == LEAT_OK, s, test_error.message);
}

/* Gives LEAT_OK only for the right result. */
static leat_status run_case(const subject *s, leat_model *model, size_t index,
                            leat_model_run_options options) {
    uint64_t version;
    options.size = sizeof options;
    options.weight_version = &version;

    leat_tensor *y;
    leat_named_tensor x = {"x", s->inputs[index]};
    leat_status status = leat_model_run(model, &x, 1, &y, &options, &test_error);
    if (status == LEAT_OK)
        require(have_same_bytes(y, s->expected[version % VARIANT_COUNT][index]), s,
                "a run's result is wrong");
    leat_tensor_release(y);
    return status;
}

/* ---- Actions ---- */

static size_t any_case(soak_thread *thread) {
    return test_random_below(&thread->seed, CASE_COUNT);
}

static void run(soak_thread *thread, subject *s) {
    require_ok(run_case(s, s->model, any_case(thread), (leat_model_run_options){0}), s);
}

static void require_ok_or(leat_status status, leat_status stop, const subject *s) {
    stopped_count += status == stop;
    require_ok(status == stop ? LEAT_OK : status, s);
}

static double any_timeout(soak_thread *thread) {
    return 1e-6 * (double)(1 << test_random_below(&thread->seed, 14));
}

static void run_to_deadline(soak_thread *thread, subject *s) {
    leat_model_run_options options = {.timeout_seconds = any_timeout(thread)};
    require_ok_or(run_case(s, s->model, any_case(thread), options), LEAT_TIMED_OUT, s);
}

static void offer_token(const soak_thread *thread, leat_cancel_token *token) {
    pthread_mutex_lock(&token_lock);
    tokens[thread->index] = token;
    pthread_mutex_unlock(&token_lock);
}

static void run_with_token(soak_thread *thread, subject *s) {
    leat_cancel_token *token;
    require_ok(leat_cancel_token_create(&token, &test_error), s);
    offer_token(thread, token);
    leat_model_run_options options = {.cancel_token = token};
    require_ok_or(run_case(s, s->model, any_case(thread), options), LEAT_CANCELLED, s);
    offer_token(thread, NULL);
    leat_cancel_token_destroy(token);
}

static void cancel_others(soak_thread *thread, subject *s) {
    (void)thread, (void)s;
    pthread_mutex_lock(&token_lock);
    for (size_t i = 0; i < SOAK_THREAD_COUNT; i++)
        if (tokens[i])
            leat_cancel_token_cancel(tokens[i]);
    pthread_mutex_unlock(&token_lock);
}

/* All its results must be of one variant. Now and then it is dropped with records in flight. */
static void map(soak_thread *thread, subject *s) {
    leat_map *records;
    require_ok(leat_map_create(s->model, NULL, &records, &test_error), s);

    size_t cases[MAPPED_COUNT], count = 0;
    for (; count < MAPPED_COUNT; count++) {
        cases[count] = test_random_below(&thread->seed, RECORD_CASES);
        leat_named_tensor x = {"x", s->inputs[cases[count]]};
        leat_status status = leat_map_push(records, &x, 1, &test_error);
        if (status == LEAT_FULL)
            break;
        require_ok(status, s);
    }
    leat_map_flush(records);

    unsigned fitting = (1U << VARIANT_COUNT) - 1;
    size_t wanted_count = test_random_below(&thread->seed, 2 * MAPPED_COUNT);
    for (size_t i = 0; i < leat_min_size(count, wanted_count); i++) {
        leat_tensor *y;
        require_ok(leat_map_receive(records, &y, &test_error), s);
        for (size_t variant = 0; variant < VARIANT_COUNT; variant++)
            if (!have_same_bytes(y, s->expected[variant][cases[i]]))
                fitting &= ~(1U << variant);
        require(fitting != 0, s, "a map's result is wrong");
        leat_tensor_release(y);
    }
    leat_map_destroy(records);
}

/* Several at once, of which one has a deadline and one a token that others may cancel. */
static void submit(soak_thread *thread, subject *s) {
    promise calls[SUBMITTED_COUNT];
    size_t cases[SUBMITTED_COUNT], count = 0;
    uint64_t versions[SUBMITTED_COUNT];
    leat_cancel_token *token;
    require_ok(leat_cancel_token_create(&token, &test_error), s);
    offer_token(thread, token);

    for (; count < SUBMITTED_COUNT; count++) {
        leat_model_run_options options = {.size = sizeof options,
                                          .weight_version = &versions[count],
                                          .timeout_seconds = count == 1 ? any_timeout(thread) : 0,
                                          .cancel_token = count == 2 ? token : NULL};
        cases[count] = any_case(thread);
        leat_status status =
            promise_submit(&calls[count], s->model, s->inputs[cases[count]], &options, &test_error);
        if (status == LEAT_FULL)
            break;
        require_ok(status, s);
    }

    for (size_t i = 0; i < count; i++) {
        leat_tensor *y;
        leat_status status = promise_await(&calls[i], &y, &test_error);
        if (i == 1 || i == 2)
            require_ok_or(status, i == 1 ? LEAT_TIMED_OUT : LEAT_CANCELLED, s);
        else
            require_ok(status, s);
        require(!y || have_same_bytes(y, s->expected[versions[i] % VARIANT_COUNT][cases[i]]), s,
                "a submitted call's result is wrong");
        leat_tensor_release(y);
    }
    offer_token(thread, NULL);
    leat_cancel_token_destroy(token);
}

static void advance_weights(const subject *s, leat_model *model) {
    leat_named_tensor w = {"w", weights[(leat_model_weight_version(model) + 1) % VARIANT_COUNT]};
    require_ok(leat_model_set_weights(model, &w, 1, &test_error), s);
}

static void swap(soak_thread *thread, subject *s) {
    (void)thread;
    pthread_mutex_lock(&s->swap_lock);
    advance_weights(s, s->model);
    pthread_mutex_unlock(&s->swap_lock);
}

static void trim(soak_thread *thread, subject *s) {
    (void)thread;
    leat_model_trim(s->model);
}

/* Loading at bfloat16 changes the environment, which other threads read. */
static void load(soak_thread *thread, subject *s) {
    while (s->kind->precision == LEAT_PRECISION_BF16)
        s--;
    leat_model *model;
    require_ok(specimen_load(s->kind, (leat_job_model_options){0}, &model, &test_error), s);
    require_ok(run_case(s, model, any_case(thread), (leat_model_run_options){0}), s);
    leat_model_destroy(model);
}

/* The child takes over a model that other threads were using. */
static void fork_and_run(soak_thread *thread, subject *s) {
    pid_t child = fork();
    require(child >= 0, s, "cannot fork");
    if (child == 0) {
        alarm(CHILD_SECONDS);
        run(thread, s);
        map(thread, s);

        promise call;
        leat_tensor *y;
        require_ok(promise_submit(&call, s->model, s->inputs[0], NULL, &test_error), s);
        require_ok(promise_await(&call, &y, &test_error), s);
        advance_weights(s, s->model);
        run(thread, s);
        _exit(EXIT_SUCCESS);
    }

    int result;
    require(waitpid(child, &result, 0) == child, s, "cannot wait for a child");
    require(!WIFSIGNALED(result) || WTERMSIG(result) != SIGALRM, s, "the child of a fork hung");
    require(result == 0, s, "the child of a fork failed");
}

static struct action {
    const char *name;
    void (*take)(soak_thread *thread, subject *s);
    size_t percent;
    atomic_size_t count;
} actions[] = {
    {"runs", run, .percent = 30},
    {"runs with deadlines", run_to_deadline, .percent = 10},
    {"runs with tokens", run_with_token, .percent = 15},
    {"cancels", cancel_others, .percent = 5},
    {"maps", map, .percent = 15},
    {"rounds of submitted calls", submit, .percent = 15},
    {"swaps", swap, .percent = 5},
    {"trims", trim, .percent = 2},
    {"loads", load, .percent = 2},
    {"forks", fork_and_run, .percent = 1},
};

void soak_step(soak_thread *thread) {
    struct action *action = actions;
    for (size_t draw = test_random_below(&thread->seed, 100); draw >= action->percent; action++)
        draw -= action->percent;
    if (action->take == fork_and_run && !thread->may_fork)
        return;

    action->take(thread, &subjects[test_random_below(&thread->seed, subject_count)]);
    action->count++;
}

void soak_print_counts(void) {
    for (const struct action *action = actions; action < actions + LEAT_COUNT_OF(actions); action++)
        printf("%zu %s, ", (size_t)action->count, action->name);
    printf("and %zu runs stopped\n", (size_t)stopped_count);
}

/* ---- The models ---- */

/* The right results are those of another model, on one worker, with nothing else going on. */
static void subject_init(subject *s, leat_job_model_options options) {
    static const int64_t batches[CASE_COUNT] = {1, 1, 1, 1, 2, 5, 13, 40};
    uint64_t seed = subject_count;
    for (size_t i = 0; i < CASE_COUNT; i++) {
        int64_t length = 1 + (int64_t)test_random_below(&seed, LONGEST);
        s->inputs[i] = specimen_input(s->kind, batches[i], length, seed);
    }
    pthread_mutex_init(&s->swap_lock, NULL);
    specimen_write(s->kind);
    require_ok(specimen_load(s->kind, options, &s->model, &test_error), s);

    leat_model *lone;
    options.threads = 1;
    require_ok(specimen_load(s->kind, options, &lone, &test_error), s);
    for (size_t variant = 0; variant < VARIANT_COUNT; variant++) {
        for (size_t i = 0; i < CASE_COUNT; i++) {
            leat_named_tensor x = {"x", s->inputs[i]};
            require_ok(leat_model_run(lone, &x, 1, &s->expected[variant][i], NULL, &test_error), s);
        }
        advance_weights(s, lone);
    }
    leat_model_destroy(lone);
}

/* In turn they have the shared pool, a pool of their own, and a budget that makes runs wait. */
void soak_begin(void) {
    static const leat_job_model_options settings[] = {
        {.threads = 0}, {.threads = 4}, {.memory_bytes = MEMORY_BYTES}};
    for (size_t variant = 0; variant < VARIANT_COUNT; variant++)
        weights[variant] = specimen_weight(variant);

    for (; subject_count < MOST_MODELS && specimen_at(subject_count); subject_count++) {
        subjects[subject_count].kind = specimen_at(subject_count);
        subject_init(&subjects[subject_count], settings[subject_count % LEAT_COUNT_OF(settings)]);
    }
}

void soak_trim_all(void) {
    for (size_t i = 0; i < subject_count; i++)
        leat_model_trim(subjects[i].model);
}

void soak_end(void) {
    for (subject *s = subjects; s < subjects + subject_count; s++) {
        leat_model_destroy(s->model);
        pthread_mutex_destroy(&s->swap_lock);
        for (size_t i = 0; i < CASE_COUNT; i++) {
            leat_tensor_release(s->inputs[i]);
            for (size_t variant = 0; variant < VARIANT_COUNT; variant++)
                leat_tensor_release(s->expected[variant][i]);
        }
    }
    for (size_t variant = 0; variant < VARIANT_COUNT; variant++)
        leat_tensor_release(weights[variant]);
}
