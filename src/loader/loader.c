/* The functions of lanefold/loader.h that concern the loader as a whole. */
#include "loader/loader.h"

#include "interop/dlpack.h"

#define DEFAULT_BUDGET (UINT64_C(16) << 30)

static lf_scan_options options_for(lf_scope *s, const lf_type *table, const bool *used)
{
    const char **names = lf_scope_alloc(s, table->field_count + 1, sizeof(void *));
    lf_scan_options options = {sizeof options, names};

    for (size_t i = 0; lf_ok(s) && i < table->field_count; i++)
        if (used[i])
            names[options.column_count++] = table->fields[i].name;
    return options;
}

static void parse(lf_scope *s, lf_loader *loader, const lf_loader_options *options)
{
    const lf_type *table = loader->file->type;
    bool *used = lf_scope_alloc(s, table->field_count, sizeof *used);

    if (options->where && (loader->where = lf_expr_parse(s, options->where)))
        lf_expr_columns(s, loader->where, table, used);
    lf_scope_locate(s, "where");
    loader->tested = options_for(s, table, used);
    if (lf_ok(s))
        loader->tensors = lf_tensors_parse(s, loader->context, loader->file, options, used);
    loader->read = options_for(s, table, used);
}

/* The joins decide which columns are tested, and what is left of the condition. */
static void parse_joined(lf_scope *s, lf_loader *loader, const lf_loader_options *options)
{
    const lf_file *file = loader->file;
    lf_joins *joins = loader->joins =
        lf_joins_bind(s, file->type, options->joins, options->join_count);
    const lf_file *schema = joins ? lf_joined_schema(s, file, joins) : NULL;
    bool *used = schema ? lf_scope_alloc(s, schema->type->field_count, sizeof *used) : NULL;
    bool *tested = used ? lf_scope_alloc(s, schema->type->field_count, sizeof *tested) : NULL;
    const lf_expr *where = options->where ? lf_expr_parse(s, options->where) : NULL;

    if (!tested || !lf_ok(s))
        return;
    loader->tensors = lf_tensors_parse(s, loader->context, schema, options, used);
    loader->where = lf_build_lookups(s, loader->context, file, joins, where, used, loader->budget);
    lf_mark_probed(s, joins, tested);
    loader->tested = options_for(s, file->type, tested);
    loader->read = options_for(s, file->type, used);
}

static void set_up(lf_scope *s, lf_loader *loader, lf_context *context, lf_file *file,
                   const lf_loader_options *options)
{
    const lf_shuffle_options sharing = {.batch_rows = options->batch_rows,
                                        .rank = options->rank,
                                        .world_size = options->world_size,
                                        .drop_last = options->drop_last};

    loader->seed = options->seed;
    loader->budget = options->memory_budget ? options->memory_budget : DEFAULT_BUDGET;
    loader->context =
        lf_context_budgeted(s, context, loader->budget, loader->budget / LF_RETAINED_SHARE + 1);
    loader->file = lf_scope_own(s, lf_retain(file));
    if (lf_check_share(s, &sharing))
        (options->join_count ? parse_joined : parse)(s, loader, options);
    if (lf_ok(s))
        lf_loader_prepare(s, loader, &sharing);
    lf_take_fingerprints(s, loader, options);
}

static void finalize(void *self)
{
    lf_loader *loader = self;

    lf_release(loader->resident);
    lf_scope_close(&loader->memory);
}

lf_status lf_loader_open(lf_context *context, lf_file *file, const lf_loader_options *options,
                         lf_loader **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_loader *loader = lf_scope_new(&s, sizeof *loader, finalize);
    lf_loader_options own;

    if (lf_read_options(&s, options, &own, sizeof own) && lf_given(&s, context) &&
        lf_given(&s, file)) {
        loader->memory = lf_scope_open(err);
        set_up(&loader->memory, loader, context, file, &own);
        loader->memory.err = NULL;
        s.status = loader->memory.status;
    }
    return lf_scope_return(&s, loader, out);
}

void lf_loader_release(lf_loader *loader)
{
    lf_release(loader);
}

uint64_t lf_loader_get(const lf_loader *loader, lf_loader_measure measure)
{
    if (!loader)
        return 0;
    switch (measure) {
    case LF_LOADER_BATCHES:
        return loader->share.batches;
    case LF_LOADER_ROWS:
        return loader->rows;
    case LF_LOADER_TENSORS:
        return loader->tensors.count;
    case LF_LOADER_WINDOW_ROWS:
        return loader->resident ? loader->rows
                                : lf_rows_before(&loader->share, loader->window_batches);
    case LF_LOADER_RESIDENT_BYTES:
        return loader->resident ? loader->resident->blocks->bytes : 0;
    default:
        return 0;
    }
}

static const lf_tensor_spec *spec_at(const lf_loader *loader, size_t index)
{
    return loader && index < loader->tensors.count ? &loader->tensors.specs[index] : NULL;
}

const char *lf_loader_tensor_name(const lf_loader *loader, size_t index)
{
    const lf_tensor_spec *spec = spec_at(loader, index);

    return spec ? spec->name : NULL;
}

const char *lf_loader_tensor_type(const lf_loader *loader, size_t index)
{
    const lf_tensor_spec *spec = spec_at(loader, index);

    return !spec ? NULL : spec->is_bf16 ? "bf16" : lf_ptype_name(spec->type);
}

void lf_set_dlpack_type(lf_tensor *tensor, const char *type)
{
    if (tensor->bits == 16 && !strcmp(type, "bf16"))
        tensor->code = LF_DL_BFLOAT;
    if (tensor->bits == 8 && !strcmp(type, lf_ptype_name(LF_BOOL)))
        tensor->code = LF_DL_BOOL;
}

lf_status lf_loader_export_dlpack(const lf_loader *loader, size_t index, lf_array *tensor,
                                  struct DLManagedTensorVersioned **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    if (lf_given(&s, out))
        *out = NULL;
    if (lf_given(&s, loader) &&
        lf_require(&s, spec_at(loader, index), LF_INVALID, "the loader has no tensor %zu", index) &&
        (*out = lf_export_tensor(&s, loader->context, tensor, (lf_tensor_request){0})))
        lf_set_dlpack_type(&(*out)->tensor, lf_loader_tensor_type(loader, index));
    return lf_scope_close(&s);
}
