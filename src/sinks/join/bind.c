/* From the text of `on` to keys and conditions, and from the names of two tables to those of one.
 */
#include "sinks/join/join.h"

#include "expr/ast.h"

static bool has_field(const lf_type *table, const char *name)
{
    return lf_type_find(table, name).field != LF_NO_FIELD;
}

static const lf_type *struct_of(lf_scope *s, const lf_field *fields, size_t count)
{
    return lf_type_new(s,
                       &(lf_type){.kind = LF_KIND_STRUCT, .field_count = count, .fields = fields});
}

lf_array *lf_model_of(lf_scope *s, const lf_type *type, const bool *used)
{
    lf_field *fields = lf_ok(s) ? lf_scope_alloc(s, type->field_count, sizeof *fields) : NULL;
    size_t count = 0;

    for (size_t i = 0; fields && i < type->field_count; i++)
        if (!used || used[i])
            fields[count++] = type->fields[i];
    type = struct_of(s, fields, count);
    return lf_make_retyped(s, lf_make_constant(s, type, &(lf_scalar){{0}}, 0), type);
}

static bool name_one_field(const lf_expr *const pair[2], const lf_type *table)
{
    return lf_expr_is_column(pair[0], table) && lf_expr_is_column(pair[1], table) &&
           lf_type_find(table, pair[0]->text).field == lf_type_find(table, pair[1]->text).field;
}

/* The column of a term such as `id`, `id = id` or `id = ID`, if both sides have it; or NULL. */
static const lf_expr *shared_key(const lf_expr *term, const lf_type *left, const lf_type *right)
{
    if (term->form == LF_EXPR_COMPARE && term->code == LF_EQ &&
        name_one_field(term->operands, left) && name_one_field(term->operands, right))
        term = term->operands[0];
    return lf_expr_is_column(term, left) && lf_expr_is_column(term, right) ? term : NULL;
}

/* Gives the right columns their names, and lists those that are not `shared` keys. */
static void name_columns(lf_scope *s, lf_bound_join *join, const bool *shared, const char *suffix)
{
    const lf_type *left = join->left, *right = join->right->type;
    const size_t count = right->field_count;
    lf_field *all = lf_scope_alloc(s, left->field_count + count, sizeof *all);
    lf_field *own = lf_scope_alloc(s, count, sizeof *own);

    join->added = lf_scope_alloc(s, count, sizeof *join->added);
    for (size_t i = 0; lf_ok(s) && i < left->field_count; i++)
        all[i] = left->fields[i];
    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        const char *name = (own[i] = right->fields[i]).name;
        lf_field *field = &all[left->field_count + join->added_count];
        lf_bytes *renamed;

        if (shared[i])
            continue;
        if (has_field(left, name) && suffix && (renamed = lf_bytes_new(s))) {
            lf_bytes_print(s, renamed, "%s%s", name, suffix);
            own[i].name = renamed->data;
            (void)lf_require(s, !has_field(left, own[i].name) && !has_field(right, own[i].name),
                             LF_INVALID, "there is a column '%.200s' already; give another suffix",
                             own[i].name);
        } else if (has_field(left, name) && lf_join_adds_columns(join)) {
            lf_scope_fail(s, LF_INVALID,
                          "both sides have a column '%.200s'; give a suffix for the right one",
                          name);
        }
        *field = own[i];
        if (join->kind == LF_JOIN_LEFT || right->nullable)
            field->type = lf_type_nullable(s, field->type, true);
        join->added[join->added_count++] = i;
    }
    join->scope = struct_of(s, all, left->field_count + join->added_count);
    join->right = lf_make_retyped(s, join->right, struct_of(s, own, count));
}

enum { NAMES_LEFT = 1, NAMES_RIGHT = 2, NAMES_BOTH = 3 };

static unsigned sides_of(lf_scope *s, const lf_bound_join *join, const lf_expr *expr)
{
    const lf_range fields = lf_fields_of(s, expr, join->scope);

    return (fields.first < LF_MIN(fields.end, join->left->field_count) ? NAMES_LEFT : 0) |
           (fields.end > join->left->field_count ? NAMES_RIGHT : 0);
}

static lf_array *model_for(lf_scope *s, const lf_expr *expr, const lf_type *table)
{
    bool *used = lf_scope_alloc(s, table->field_count, sizeof *used);

    return used && lf_expr_columns(s, expr, table, used) ? lf_model_of(s, table, used) : NULL;
}

static void add_key(lf_scope *s, lf_bound_join *join, const lf_expr *of_left,
                    const lf_expr *of_right)
{
    lf_join_key *key = &join->keys[join->key_count++];
    lf_array *model = model_for(s, of_left, join->left);

    *key = (lf_join_key){of_left, of_right};
    lf_key_bind(s, key, model, model_for(s, of_right, join->right->type));
}

static void bind_term(lf_scope *s, lf_bound_join *join, const lf_expr *term)
{
    const unsigned sides = sides_of(s, join, term);

    if (sides == NAMES_BOTH && term->form == LF_EXPR_COMPARE && term->code == LF_EQ) {
        const unsigned first = sides_of(s, join, term->operands[0]);
        const bool is_swapped = first == NAMES_RIGHT;

        if ((first ^ sides_of(s, join, term->operands[1])) == NAMES_BOTH && first % NAMES_BOTH) {
            add_key(s, join, term->operands[is_swapped], term->operands[!is_swapped]);
            return;
        }
    }
    if (sides == NAMES_BOTH && join->kind != LF_JOIN_INNER)
        lf_fail_at(s, LF_UNSUPPORTED, term->source, term->at,
                   "only an inner join takes a condition on both sides that is not a left key = a "
                   "right key");
    lf_expr_truth(s, term, model_for(s, term, join->scope)); /* A mistake shows with no rows too. */
    lf_add_term(s,
                sides == NAMES_BOTH   ? &join->of_both
                : sides == NAMES_LEFT ? &join->of_left
                                      : &join->of_right,
                term);
}

static void bind_join(lf_scope *s, lf_bound_join *join, const lf_type *left, const lf_join *given)
{
    const lf_type *right = given->right->type;
    const lf_bytes *list = lf_terms_of(s, lf_expr_parse(s, given->on));
    const size_t count = lf_ok(s) ? LF_ITEM_COUNT(*list, void *) : 0;
    const lf_expr *const *terms = count ? LF_ITEMS(*list, const lf_expr *) : NULL;
    bool *shared = lf_scope_alloc(s, right->field_count, sizeof *shared);

    *join = (lf_bound_join){given->kind, given->right, &given->right->memo,
                            lf_scope_alloc(s, count, sizeof(lf_join_key)), .left = left};
    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        const lf_expr *column = shared_key(terms[i], left, right);

        if (column && lf_expr_columns(s, column, right, shared))
            add_key(s, join, column, column);
    }
    if (lf_ok(s))
        name_columns(s, join, shared, given->suffix && *given->suffix ? given->suffix : NULL);
    for (size_t i = 0; lf_ok(s) && i < count; i++)
        if (!shared_key(terms[i], left, right))
            bind_term(s, join, terms[i]);
    (void)lf_require(
        s, join->key_count, LF_INVALID,
        "`on` must equate a left key with a right key, or name a column of both sides");
}

static bool require_table(lf_scope *s, const lf_type *type, const char *side)
{
    return lf_require(s, type->kind == LF_KIND_STRUCT, LF_INVALID,
                      "the %s side must be a table, not %s", side, lf_type_name(s, type));
}

lf_joins *lf_joins_bind(lf_scope *s, const lf_type *left, const lf_join *joins, size_t count)
{
    lf_joins *all = lf_scope_alloc(s, 1, sizeof *all);

    if (!lf_require(s, joins || !count, LF_INVALID, "joins is NULL") ||
        !lf_require(s, count <= LF_MOST_JOINS, LF_LIMIT, "%zu joins are past the limit of %d",
                    count, LF_MOST_JOINS) ||
        !require_table(s, left, "left"))
        return NULL;
    *all = (lf_joins){left, left, lf_scope_alloc(s, count, sizeof(lf_bound_join)), count};
    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        lf_join given;

        if (lf_read_options(s, (const char *)joins + i * joins->size, &given, sizeof given) &&
            lf_require(s, given.right, LF_INVALID, "right is NULL") &&
            lf_require(s, given.on, LF_INVALID, "on is NULL") &&
            lf_require(s, (unsigned)given.kind <= LF_JOIN_ANTI, LF_INVALID, "%d is no lf_join_kind",
                       (int)given.kind) &&
            require_table(s, given.right->type, "right"))
            bind_join(s, &all->joins[i], all->type, &given);
        if (lf_ok(s) && lf_join_adds_columns(&all->joins[i]))
            all->type = all->joins[i].scope;
        lf_scope_locate(s, "join %zu", i + 1);
    }
    return lf_ok(s) ? all : NULL;
}

lf_status lf_join_model(const lf_array *left, const lf_join *joins, size_t count, lf_array **out,
                        lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    const lf_joins *all = lf_given(&s, left) ? lf_joins_bind(&s, left->type, joins, count) : NULL;

    return lf_scope_return(&s, all ? lf_model_of(&s, all->type, NULL) : NULL, out);
}
