/* Turns aggregates into the terms of folds, and their totals into answers. */
#include "sinks/aggregate/reduce.h"

#include "plan/launch.h"
#include "rewrite/guard.h"
#include "rewrite/plan_cache.h"
#include "rewrite/pushdown.h"
#include "rewrite/range.h"
#include "sinks/aggregate/fold.h"

#include <inttypes.h>
#include <string.h>

#define FINISH_THREADS 1024
#define FINISH_SOURCE                                                                              \
    "constexpr unsigned THREADS = 1024, VECTOR = 1, UNROLL = 4;\n#include "                        \
    "\"sinks/aggregate/finish.cuh\"\n"

/* The values of `array` in the cheapest type that a term takes. */
static lf_node *term_values(lf_scope *s, const lf_array *array)
{
    lf_node *values = array->values;

    if (values->is.type == LF_BOOL || values->is.type == LF_F16)
        return lf_node_cast(s, values, values->is.type == LF_BOOL ? LF_U8 : LF_F32);
    return lf_node_narrowed(s, values, 4);
}

/* The trees of a reduction: the values and the mask of each aggregate, or NULL. */
enum { VALUES, MASK, TREES };

/* Aggregates of one array get the same trees, so that they can share roots and terms. */
static void choose_trees(lf_scope *s, const lf_reduction *r, lf_node **trees)
{
    lf_map made = {0};

    for (size_t i = 0; lf_ok(s) && i < r->count; i++) {
        const lf_array *array = r->arrays[i];
        lf_map_value *known = lf_map_at(s, &made, array->validity, MASK);

        if (known && !known->pointer)
            known->pointer = lf_validity_and(s, r->wanted, array->validity);
        trees[TREES * i + MASK] = known ? known->pointer : NULL;
        known = r->aggregates[i] == LF_AGGREGATE_COUNT ? 0 : lf_map_at(s, &made, array->values, 0);
        if (known && !known->pointer)
            known->pointer = term_values(s, array);
        trees[TREES * i + VALUES] = known ? known->pointer : NULL;
    }
    lf_map_free(&made);
}

static size_t add_term(lf_fold *fold, unsigned kind, lf_node *values, lf_node *mask)
{
    const lf_term term = lf_fold_term(fold, kind, values, mask);
    size_t index = 0;

    while (index < fold->term_count && memcmp(&fold->terms[index], &term, sizeof term) != 0)
        index++;
    if (index == fold->term_count)
        fold->terms[fold->term_count++] = term;
    return index;
}

typedef struct finishing {
    lf_step step;
    lf_finish_args args;
    size_t count;
    uint8_t *faults;
} finishing;

static void run_finish(lf_scope *s, lf_step *step, lf_stream stream)
{
    const finishing *finish = (finishing *)step;
    const lf_finish_args *args = &finish->args;

    for (const struct lf_finish_job *job = args->jobs; job < args->jobs + finish->count; job++) {
        lf_total total = {{0}};
        uint64_t count = job->counts ? 0 : args->rows;

        for (uint64_t slot = 0; job->totals && slot < args->slots; slot++)
            total = lf_total_merge(job->formula.kind, total, job->totals[slot]);
        for (uint64_t slot = 0; job->counts && slot < args->slots; slot++)
            count += job->counts[slot].words[0];
        *job->answer =
            lf_answer_of(job->formula, total, count, args->is_partial ? NULL : finish->faults);
    }
}

static void plan_finish(lf_scope *s, lf_plan *plan, const lf_finish_args *args, size_t count)
{
    finishing *finish;

    if (plan->context->gpu) {
        lf_plan_launch_source(s, plan, FINISH_SOURCE, (unsigned)count, FINISH_THREADS, args,
                              sizeof *args);
        if (args->slots)
            lf_plan_overlap(s, plan);
    } else if ((finish = lf_plan_add_step(s, plan, sizeof *finish, run_finish, NULL))) {
        finish->args = *args;
        finish->count = count;
        finish->faults = plan->faults;
    }
}

/* Most aggregates only ask whether any row counts, which takes fewer instructions. */
static unsigned count_kind(const lf_finish_args *args, lf_node *const *trees, size_t count,
                           const lf_node *mask)
{
    for (size_t i = 0; i < count; i++) {
        const unsigned ending = args->jobs[i].formula.ending;

        if (trees[TREES * i + MASK] == mask &&
            (ending == LF_END_COUNT || ending == LF_END_MEAN || ending == LF_END_FLOAT_MEAN))
            return LF_TERM_COUNT;
    }
    return LF_TERM_ANY;
}

/* One fold for `count` aggregates, whose jobs lack only their totals. */
static void plan_batch(lf_scope *s, lf_plan *plan, lf_finish_args *args, lf_node *const *trees,
                       size_t count)
{
    size_t terms[LF_MOST_AGGREGATES][TREES];
    lf_fold fold = {0};
    lf_fold_args folded;

    for (size_t i = 0; i < count; i++) {
        lf_node *values = trees[TREES * i + VALUES], *mask = trees[TREES * i + MASK];

        terms[i][VALUES] = values ? add_term(&fold, args->jobs[i].formula.kind, values, mask) : 0;
        terms[i][MASK] =
            mask ? add_term(&fold, count_kind(args, trees, count, mask), NULL, mask) : 0;
    }
    folded = lf_plan_fold(s, plan, &fold);
    args->slots = folded.slots;
    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        if (trees[TREES * i + VALUES])
            args->jobs[i].totals = folded.totals + terms[i][VALUES] * folded.slots;
        if (trees[TREES * i + MASK])
            args->jobs[i].counts = folded.totals + terms[i][MASK] * folded.slots;
    }
    if (lf_ok(s))
        plan_finish(s, plan, args, count);
}

static lf_formula formula_of(lf_scope *s, const lf_reduction *r, size_t index)
{
    const lf_type *values = r->types ? r->types[index] : r->arrays[index]->type;

    return lf_rule_of(s, r->aggregates[index], values).formula;
}

/* The trees that a reduction evaluates. The first is the condition, and some may be NULL. */
static lf_node **reduction_trees(lf_scope *s, const lf_reduction *r, size_t *count)
{
    lf_node **trees = lf_scope_alloc(s, *count = 1 + TREES * r->count, sizeof(void *));

    if (trees) {
        trees[0] = r->wanted;
        choose_trees(s, r, trees + 1);
    }
    return lf_ok(s) ? trees : NULL;
}

static lf_buffer *plan_trees(lf_scope *s, lf_plan *plan, const lf_reduction *r, lf_node **all)
{
    lf_node **trees = all ? all + 1 : NULL;
    lf_formula *formulas = lf_scope_alloc(s, r->count, sizeof *formulas);
    lf_buffer *answers = lf_plan_buffer(s, plan, r->count * sizeof(lf_answer));
    const uint64_t rows = lf_ok(s) ? r->arrays[0]->length : 0;

    if (lf_ok(s))
        plan->is_wide = r->count > LF_MOST_NARROW_COLUMNS;
    for (size_t i = 0; lf_ok(s) && i < r->count; i++)
        formulas[i] = formula_of(s, r, i);
    if (lf_ok(s) && r->pushes_down)
        lf_push_down_trees(s, trees, TREES * r->count, all[0]);
    lf_plan_input_trees(s, plan, trees, TREES * r->count);
    for (size_t first = 0; lf_ok(s) && first < r->count; first += LF_MOST_AGGREGATES) {
        const size_t count = LF_MIN(r->count - first, LF_MOST_AGGREGATES);
        lf_finish_args args = {.rows = rows, .is_partial = r->is_partial};

        for (size_t i = 0; i < count; i++) {
            args.jobs[i].formula = formulas[first + i];
            args.jobs[i].answer = (lf_answer *)answers->data + first + i;
        }
        plan_batch(s, plan, &args, trees + TREES * first, count);
    }
    return lf_ok(s) ? answers : NULL;
}

lf_buffer *lf_plan_reduce(lf_scope *s, lf_plan *plan, const lf_reduction *r)
{
    size_t count;

    return plan_trees(s, plan, r, reduction_trees(s, r, &count));
}

static lf_buffer *plan_job(lf_scope *s, lf_plan *plan, const lf_sink_job *job, lf_node **trees,
                           const void *unused)
{
    return plan_trees(s, plan, job->arg, trees);
}

lf_buffer *lf_reduce_now(lf_scope *s, lf_context *context, const lf_reduction *r,
                         const lf_memo *memo, lf_device device, lf_stream stream)
{
    lf_bytes *key = lf_bytes_new(s);
    lf_sink_job job = {plan_job, r, .key = key, .answers_on = device};

    job.trees = reduction_trees(s, r, &job.count);
    lf_bytes_add(s, key, (bool[]){r->is_partial, r->pushes_down}, 2 * sizeof(bool));
    for (size_t i = 0; lf_ok(s) && i < r->count; i++) {
        const lf_formula formula = formula_of(s, r, i);

        lf_bytes_add(s, key, &formula, sizeof formula);
    }
    return lf_run_job(s, context, &job, memo, stream);
}

lf_array *lf_answer_column(lf_scope *s, lf_buffer *answers, size_t index, const lf_type *type)
{
    const size_t at = index * sizeof(lf_answer);
    lf_buffer *value = lf_buffer_part(s, answers, at, sizeof(u128));
    lf_buffer *validity = lf_buffer_part(s, answers, at + offsetof(lf_answer, is_valid), 8);

    if (!lf_ok(s))
        return NULL;
    return lf_make_column(s, type, lf_node_plain(s, type->ptype, value, 1),
                          type->nullable ? lf_node_plain(s, LF_BOOL, validity, 1) : NULL);
}

static bool require_rows(lf_scope *s, const lf_array *array, uint64_t rows)
{
    return lf_require(s, array->length == rows, LF_INVALID,
                      "columns of %" PRIu64 " and %" PRIu64 " rows do not match", rows,
                      array->length);
}

/* The arrays, with no arithmetic faults outside `wanted`. */
static lf_array **guard_arrays(lf_scope *s, lf_array *const *arrays, size_t count, lf_node *wanted)
{
    lf_node **trees = lf_scope_alloc(s, count, TREES * sizeof(void *));
    lf_array **guarded = lf_scope_alloc(s, count, sizeof(void *));

    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        trees[TREES * i + VALUES] = arrays[i]->values;
        trees[TREES * i + MASK] = arrays[i]->validity;
    }
    lf_guard_faults(s, trees, TREES * count, wanted);
    for (size_t i = 0; lf_ok(s) && i < count; i++)
        guarded[i] = lf_type_is_fixed_width(arrays[i]->type)
                         ? lf_make_column(s, arrays[i]->type, trees[TREES * i + VALUES],
                                          trees[TREES * i + MASK])
                         : arrays[i];
    return guarded;
}

lf_status lf_prepare_reduce(lf_context *context, const lf_aggregate *aggregates,
                            lf_array *const *arrays, size_t count, lf_array *predicate,
                            lf_plan **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_plan *plan = lf_plan_new(&s, context);
    lf_reduction r = {count, aggregates};
    lf_buffer *answers;

    if (lf_given(&s, aggregates) && lf_given(&s, arrays) && count == 0)
        lf_scope_fail(&s, LF_INVALID, "there must be at least one aggregate");
    for (size_t i = 0; lf_ok(&s) && i < count; i++)
        if (lf_given(&s, arrays[i]))
            require_rows(&s, arrays[i], arrays[0]->length);
    if (lf_ok(&s) && predicate && require_rows(&s, predicate, arrays[0]->length))
        r.wanted = lf_truth_of(&s, predicate);
    r.arrays = guard_arrays(&s, arrays, count, r.wanted);
    answers = lf_plan_reduce(&s, plan, &r);
    for (size_t i = 0; lf_ok(&s) && i < count; i++)
        lf_plan_add_result(
            &s, plan,
            lf_answer_column(&s, answers, i, lf_rule_of(&s, aggregates[i], arrays[i]->type).type));
    return lf_scope_return(&s, lf_plan_seal(&s, plan), out);
}
