/* Around an expression there may stand, from the outside in:
 *
 *     pad(…, width, fill) or ragged(…)      bf16(…)      vocabulary(…, 'column') */
#include "loader/tensors.h"

#include "expr/parser.h"
#include "runtime/transfer.h"
#include "sinks/decode/decode.h"

#include <math.h>

#define MOST_PADDED_WIDTH (1 << 30)

typedef struct parsing {
    lf_context *context;
    const lf_file *file;
    lf_array *vocabulary;
    const lf_type *flat; /* the file's columns, with each list replaced by its element */
    bool *used;
    lf_bytes *specs, *id_tables;
    size_t record_fields, list_count;
} parsing;

/* A term, with what stood around it. */
typedef struct parsed {
    lf_tensor_term term;
    lf_gather_kind kind;
    bool is_bf16;
    uint64_t width;
    const lf_expr *fill; /* or NULL */
    const char *column;  /* of lists, or NULL */
    const lf_type *type; /* of its values */
} parsed;

static const lf_type *flattened(lf_scope *s, const lf_type *table)
{
    lf_field *fields = lf_scope_alloc(s, table->field_count, sizeof *fields);
    lf_type spec = lf_type_spec(table);

    for (size_t i = 0; fields && i < table->field_count; i++) {
        fields[i] = table->fields[i];
        if (lf_is_list(fields[i].type))
            fields[i].type = fields[i].type->fields[0].type;
    }
    spec.fields = fields;
    return lf_type_new(s, &spec);
}

static const char *copy_text(lf_scope *s, const char *text, const char *suffix)
{
    lf_bytes *copy = lf_bytes_new(s);

    lf_bytes_print(s, copy, "%s%s", text, suffix);
    return lf_ok(s) ? copy->data : NULL;
}

/* Steps over `name(`. Without the parenthesis the word is a column's name. */
static bool accept_call(lf_parser *p, const char *name)
{
    lf_token next;

    if (!lf_ok(p->s) || !lf_token_is(&p->token, name))
        return false;
    next = lf_second_token(p);
    return lf_token_is(&next, "(") && lf_accept(p, name) && lf_accept(p, "(");
}

static bool accept_bf16(lf_parser *p)
{
    return accept_call(p, "bf16") || accept_call(p, "bfloat16");
}

static const lf_id_table *parse_ids(lf_parser *p, const parsing *g, const lf_expr *argument)
{
    const char *name = argument && argument->form == LF_EXPR_COLUMN ? argument->text : NULL;

    if (lf_accept(p, ",")) {
        const lf_token token = lf_advance(p);

        name = lf_token_text(p->s, &token);
    }
    if (!lf_expect(p, ")") ||
        !lf_require(p->s, name, LF_INVALID,
                    "say whose ids these are, as in vocabulary(expression, 'column')") ||
        !lf_require(p->s, g->vocabulary, LF_INVALID,
                    "the loader was given no vocabulary: fit one first"))
        return NULL;
    return lf_id_table_of(p->s, g->context, g->vocabulary, name, g->id_tables);
}

/* The words inf and nan are parsed as columns, and so -inf has one. */
static bool is_constant(const lf_expr *expr)
{
    if (expr->form == LF_EXPR_OPERATOR && expr->count == 1)
        expr = expr->operands[0];
    return !expr->has_columns || lf_is_literal(expr, NULL);
}

static void parse_padding(lf_parser *p, parsed *out)
{
    const lf_expr *width = lf_expect(p, ",") ? lf_parse_expression(p) : NULL;

    if (lf_require(p->s,
                   width->form == LF_EXPR_LITERAL && width->literal.kind == LF_LITERAL_INTEGER &&
                       width->literal.digits > 0 && width->literal.digits <= MOST_PADDED_WIDTH,
                   LF_INVALID, "the width of pad must be a whole number from 1 to 2^30"))
        out->width = (uint64_t)width->literal.digits;
    if (lf_accept(p, ",") && (out->fill = lf_parse_expression(p)))
        lf_require(p->s, is_constant(out->fill), LF_INVALID,
                   "the fill value of pad must be a literal");
}

/* The parser would call such a function unknown. */
static void refuse_inner_wrappers(lf_parser ahead)
{
    for (; ahead.token.kind != LF_TOKEN_END && ahead.token.kind != LF_TOKEN_UNCLOSED;
         lf_advance(&ahead)) {
        const size_t at = ahead.token.start;

        if (accept_call(&ahead, "pad") || accept_call(&ahead, "ragged") || accept_bf16(&ahead) ||
            accept_call(&ahead, "vocabulary")) {
            lf_fail_at(ahead.s, LF_INVALID, ahead.source, at,
                       "pad or ragged must be outermost, then bf16, then vocabulary; to cast what "
                       "they give, set the tensor's type");
            return;
        }
    }
}

static parsed parse_text(lf_scope *s, const parsing *g, const char *text)
{
    lf_parser p = lf_parser_open(s, text);
    parsed out = {.kind = LF_GATHER_FIELDS};
    bool has_ids;

    if (accept_call(&p, "pad"))
        out.kind = LF_GATHER_LISTS;
    else if (accept_call(&p, "ragged"))
        out.kind = LF_GATHER_VALUES;
    out.is_bf16 = accept_bf16(&p);
    has_ids = accept_call(&p, "vocabulary");
    refuse_inner_wrappers(p);
    out.term.expr = lf_parse_expression(&p);
    if (has_ids)
        out.term.ids = parse_ids(&p, g, out.term.expr);
    if (out.is_bf16)
        lf_expect(&p, ")");
    if (out.kind == LF_GATHER_LISTS)
        parse_padding(&p, &out);
    if (out.kind != LF_GATHER_FIELDS)
        lf_expect(&p, ")");
    if (lf_ok(s) && p.token.kind != LF_TOKEN_END)
        lf_unexpected(&p, out.kind != LF_GATHER_FIELDS || out.is_bf16 || has_ids
                              ? "the end, since pad, ragged, bf16 and vocabulary are outermost"
                              : "an operator");
    out.term.text = lf_ok(s) ? p.source->data : NULL;
    return out;
}

/* Finds the columns that a term reads, and its type. It sees whole lists or else their elements. */
static lf_status try_resolving(const parsing *g, parsed *out, bool by_elements, lf_error *err)
{
    lf_scope own = lf_scope_open(err), *s = &own;
    const lf_type *table = g->file->type;
    bool *used = lf_scope_alloc(s, table->field_count, sizeof *used);
    lf_bytes *columns = lf_bytes_new(s);
    lf_projection read = {0};
    const lf_array *values;

    lf_expr_columns(s, out->term.expr, by_elements ? g->flat : table, used);
    for (size_t i = 0; lf_ok(s) && i < table->field_count; i++) {
        if (!used[i])
            continue;
        g->used[i] = true;
        lf_bytes_add(s, columns, &i, sizeof i);
        read = (lf_projection){read.count + 1, LF_ITEMS(*columns, size_t)};
        if (by_elements && lf_is_list(table->fields[i].type))
            out->column = table->fields[i].name;
    }
    lf_require(s, !out->column || read.count == 1, LF_INVALID,
               "an expression over the elements of '%s' cannot read other columns", out->column);
    lf_require(s, out->column || out->kind == LF_GATHER_FIELDS, LF_INVALID,
               "pad and ragged take a column of lists");
    table = lf_file_type(s, g->file, read);
    table = table && by_elements ? flattened(s, table) : table;
    values = lf_term_values(s, &out->term, lf_make_constant(s, table, &(lf_scalar){{0}}, 0));
    lf_require(s, lf_type_is_fixed_width(values->type), LF_INVALID, "a tensor cannot hold %s%s",
               lf_type_name(s, values->type),
               lf_type_is_string(values->type) ? ": make ids with hash(x) % n or vocabulary(x)"
                                               : "");
    out->type = lf_ok(s) ? lf_retain(values->type) : NULL;
    return lf_scope_close(s);
}

/* An expression keeps the meaning that it has elsewhere, as length(tokens) does. Only one that has
 * none, or that stands in pad or ragged, is applied to the elements of its lists. */
static void resolve(lf_scope *s, const parsing *g, parsed *out)
{
    lf_status status = LF_INVALID;

    if (out->kind == LF_GATHER_FIELDS)
        status = try_resolving(g, out, false, s->err);
    if (status != LF_OK && status != LF_NO_MEMORY)
        status = try_resolving(g, out, true, s->err);
    if ((s->status = status) == LF_OK)
        lf_scope_own(s, (void *)out->type);
}

/* PyTorch can do little with unsigned types past u8, and a model seldom wants f64. */
static bool is_usual(lf_ptype type)
{
    return type != LF_U16 && type != LF_U32 && type != LF_U64 && (type < LF_F64 || type == LF_BOOL);
}

static void infer_type(lf_scope *s, lf_tensor_spec *spec, const parsed *terms)
{
    const lf_type *first = terms->type;
    bool is_shared = first->kind == LF_KIND_NUMBER, are_casts = true, has_fraction = false;

    for (size_t i = 0; i < spec->term_count; i++) {
        const lf_type *type = terms[i].type;

        lf_require(s, type->kind <= LF_KIND_DECIMAL, LF_INVALID,
                   "%.200s is %s: cast it to integers or floats", terms[i].term.text,
                   lf_type_name(s, type));
        is_shared &= lf_type_equal(type, first);
        are_casts &= terms[i].term.expr->form == LF_EXPR_CAST;
        has_fraction |= lf_is_float(type->ptype) || type->scale;
    }
    if (is_shared && (is_usual(first->ptype) || (are_casts && first->ptype <= LF_F64)))
        spec->type = first->ptype;
    else
        spec->type = has_fraction ? LF_F32 : LF_I64;
    spec->keeps_integers = true;
}

static bool names_bf16(lf_scope *s, const char *type)
{
    lf_parser p = lf_parser_open(s, type);

    return (lf_accept(&p, "bf16") || lf_accept(&p, "bfloat16")) && p.token.kind == LF_TOKEN_END;
}

static void choose_type(lf_scope *s, lf_tensor_spec *spec, const parsed *terms, const char *given)
{
    const lf_type *type;
    size_t wrapped = 0;

    for (size_t i = 0; i < spec->term_count; i++)
        wrapped += terms[i].is_bf16;
    spec->is_bf16 = given ? names_bf16(s, given) : wrapped == spec->term_count;
    if (!lf_require(s, spec->is_bf16 || !wrapped, LF_INVALID,
                    "a tensor has one type, so bf16 must be that of all its expressions"))
        return;
    if (spec->is_bf16)
        spec->type = LF_F32;
    else if (!given)
        infer_type(s, spec, terms);
    else if ((type = lf_expr_parse_type(s, given)) &&
             lf_require(s,
                        type->kind == LF_KIND_NUMBER &&
                            (type->ptype <= LF_F64 || type->ptype == LF_BOOL),
                        LF_INVALID, "a tensor cannot hold %s", lf_type_name(s, type)))
        spec->type = type->ptype;
}

/* The one row of `tree`, which has 64 bits. */
static uint64_t only_row(lf_scope *s, lf_context *context, lf_node *tree)
{
    const lf_array *one =
        lf_decode_now(s, lf_host_context(s, context), lf_make_numbers(s, tree, NULL), NULL);

    return one ? *(const uint64_t *)lf_node_address(one->values) : 0;
}

/* A cast to integers would cut a fraction off. */
static bool is_fraction(lf_scope *s, lf_context *context, lf_array *one)
{
    lf_node *value = lf_field_tree(s, &(lf_tensor_spec){.type = LF_F64}, one);
    const double number = lf_f64_of_bits(only_row(s, context, value));

    return number != trunc(number);
}

static uint64_t bits_of_fill(lf_scope *s, lf_context *context, const lf_tensor_spec *spec,
                             const lf_expr *fill)
{
    lf_array *one = lf_expr_lower(s, fill, lf_make_struct(s, NULL, NULL, 0, 1, NULL));
    const uint64_t bits =
        only_row(s, context, lf_node_cast(s, lf_field_tree(s, spec, one), LF_U64));

    lf_require(s, lf_is_float(spec->type) || !is_fraction(s, context, one), LF_INVALID,
               "%s cannot hold a fraction: give the tensor a float type",
               lf_ptype_name(spec->type));
    lf_scope_locate(s, "its fill value");
    return bits;
}

/* Adds a tensor of lists, and then that of their lengths or offsets. */
static void add_lists(lf_scope *s, parsing *g, lf_tensor_spec spec, const parsed *term)
{
    lf_tensor_spec companion = {.width = 1, .type = LF_I64, .field = spec.field + LF_LIST_LENGTH};

    spec.column = term->column;
    spec.elements = g->list_count++;
    spec.kind = term->kind == LF_GATHER_VALUES ? LF_GATHER_VALUES : LF_GATHER_LISTS;
    spec.is_matrix = spec.kind == LF_GATHER_LISTS;
    spec.is_padded = term->kind == LF_GATHER_LISTS;
    spec.width = spec.is_padded ? term->width : !spec.is_matrix;
    spec.fill = term->fill ? bits_of_fill(s, g->context, &spec, term->fill) : 0;
    g->record_fields += LF_LIST_FIELDS;
    lf_bytes_add(s, g->specs, &spec, sizeof spec);
    if (term->kind == LF_GATHER_FIELDS)
        return;
    companion.name = copy_text(s, spec.name, spec.is_padded ? "_lengths" : "_offsets");
    companion.kind = spec.is_padded ? LF_GATHER_FIELDS : LF_GATHER_OFFSETS;
    lf_bytes_add(s, g->specs, &companion, sizeof companion);
}

static void add_tensor(lf_scope *s, parsing *g, const lf_loader_tensor *given)
{
    const size_t count = given->expression ? 1 : given->column_count;
    lf_tensor_spec spec = {
        copy_text(s, given->name, ""), LF_GATHER_FIELDS,         !given->expression, .width = count,
        .term_count = count,           .field = g->record_fields};
    lf_tensor_term *terms;
    parsed *all;

    if (!lf_require(s, count && !given->expression != !given->columns, LF_INVALID,
                    "it needs an expression, or else a list of at least one") ||
        !lf_require(s, count + LF_LIST_FIELDS + g->record_fields + g->list_count <= LF_MOST_FIELDS,
                    LF_LIMIT, "the tensors have more expressions than the limit of about %d",
                    LF_MOST_FIELDS))
        return;
    spec.terms = terms = lf_scope_alloc(s, count, sizeof *terms);
    all = lf_scope_alloc(s, count, sizeof *all);
    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        all[i] = parse_text(s, g, given->expression ? given->expression : given->columns[i]);
        terms[i] = all[i].term;
        if (lf_ok(s))
            resolve(s, g, &all[i]);
        lf_require(s, !all[i].column || given->expression, LF_INVALID,
                   "'%s' holds lists, which need a tensor of their own", all[i].column);
    }
    if (lf_ok(s))
        choose_type(s, &spec, all, given->type);
    for (size_t i = 0; lf_ok(s) && i < count; i++) /* A cast that cannot be made shows now. */
        lf_field_tree(s, &spec, lf_make_constant(s, all[i].type, &(lf_scalar){{0}}, 0));
    if (lf_ok(s) && all->column) {
        add_lists(s, g, spec, all);
    } else {
        g->record_fields += count;
        lf_bytes_add(s, g->specs, &spec, sizeof spec);
    }
}

static void check_names(lf_scope *s, const lf_tensor_set *set)
{
    lf_map seen = {0};

    for (size_t i = 0; lf_ok(s) && i < set->count; i++) {
        const char *name = set->specs[i].name;
        lf_map_value *other = lf_map_at(s, &seen, NULL, lf_hash(0, name, strlen(name)));

        if (lf_require(s, !other->pointer || strcmp(other->pointer, name) != 0, LF_INVALID,
                       "two tensors would be named '%s'", name))
            other->pointer = (void *)name;
    }
    lf_map_free(&seen);
}

lf_tensor_set lf_tensors_parse(lf_scope *s, lf_context *context, const lf_file *file,
                               const lf_loader_options *options, bool *used)
{
    parsing g = {
        context,         file,           options->vocabulary, flattened(s, file->type), used,
        lf_bytes_new(s), lf_bytes_new(s)};
    lf_tensor_set set = {0};

    lf_require(s, options->tensors && options->tensor_count, LF_INVALID,
               "a loader needs at least one tensor");
    for (size_t i = 0; lf_ok(s) && i < options->tensor_count; i++) {
        if (!lf_require(s, options->tensors[i].name, LF_INVALID, "tensor %zu has no name", i))
            break;
        add_tensor(s, &g, &options->tensors[i]);
        lf_scope_locate(s, "tensor '%s'", options->tensors[i].name);
    }
    if (lf_ok(s))
        set = (lf_tensor_set){LF_ITEMS(*g.specs, lf_tensor_spec),
                              LF_ITEM_COUNT(*g.specs, lf_tensor_spec),
                              g.record_fields + g.list_count, g.record_fields};
    for (size_t i = 0; i < set.count; i++)
        set.specs[i].elements += set.record_fields;
    check_names(s, &set);
    return set;
}
