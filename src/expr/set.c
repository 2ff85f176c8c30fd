#include "expr/set.h"

#include "core/stack.h"

static bool same_literal(const lf_literal *x, const lf_literal *y)
{
    return x->kind == y->kind && x->scale == y->scale && x->digits == y->digits &&
           (x->real == y->real || (x->real != x->real && y->real != y->real)) &&
           x->months == y->months && x->has_days == y->has_days && x->has_offset == y->has_offset &&
           x->offset_minutes == y->offset_minutes &&
           strcmp(x->text ? x->text : "", y->text ? y->text : "") == 0;
}

/* Finds the field that a column names. An ambiguous name has none, so that it is never taken for a
 * clear one. */
static size_t field_of(const lf_type *table, const lf_expr *column)
{
    const lf_field_match match = lf_type_find(table, column->text);

    return match.other == LF_NO_FIELD ? match.field : LF_NO_FIELD;
}

/* Names that differ only in letter case may still be those of two columns. */
static bool same_column(const lf_type *table, const lf_expr *x, const lf_expr *y)
{
    return strcmp(x->text, y->text) == 0 ||
           (field_of(table, x) != LF_NO_FIELD && field_of(table, x) == field_of(table, y));
}

static bool same(lf_scope *s, const lf_type *table, const lf_expr *x, const lf_expr *y);

/* Whether `whole` is `part`, but for operands after those of `part`. */
static bool starts_with(lf_scope *s, const lf_type *table, const lf_expr *whole,
                        const lf_expr *part)
{
    bool is_same = lf_require_stack(s) && whole->form == part->form && whole->code == part->code &&
                   whole->builtin == part->builtin && whole->aggregate == part->aggregate &&
                   whole->count >= part->count && same_literal(&whole->literal, &part->literal) &&
                   (!whole->type || lf_type_equal(whole->type, part->type));

    for (size_t i = 0; is_same && i < part->count; i++)
        is_same = same(s, table, whole->operands[i], part->operands[i]);
    return is_same;
}

static bool same(lf_scope *s, const lf_type *table, const lf_expr *x, const lf_expr *y)
{
    if (x == y || x->size != y->size)
        return x == y;
    if (lf_names_column(x, table) || lf_names_column(y, table))
        return lf_names_column(x, table) && lf_names_column(y, table) && same_column(table, x, y);
    return x->count == y->count && starts_with(s, table, x, y);
}

/* Expressions that are the same have the same hash. */
static uint64_t hash_of(lf_scope *s, const lf_type *table, const lf_expr *expr)
{
    const size_t field = lf_names_column(expr, table) ? field_of(table, expr) : LF_NO_FIELD;
    const char *text = expr->form == LF_EXPR_COLUMN ? expr->text : expr->literal.text;
    uint64_t hash = (uint64_t)expr->literal.digits ^ (uintptr_t)expr->builtin;

    if (field != LF_NO_FIELD)
        return field;
    if (text)
        return lf_hash(0, text, strlen(text));
    hash =
        lf_hash(hash, (uint32_t[]){expr->form, expr->code, expr->aggregate}, 3 * sizeof(uint32_t));
    for (size_t i = 0; i < expr->count && lf_require_stack(s); i++)
        hash = lf_hash(hash, &(uint64_t){hash_of(s, table, expr->operands[i])}, sizeof(uint64_t));
    return hash;
}

static void finalize(void *self)
{
    lf_expr_set *set = self;

    lf_bytes_free(&set->members);
    lf_map_free(&set->positions);
}

lf_expr_set *lf_expr_set_new(lf_scope *s, const lf_type *table)
{
    lf_expr_set *set = lf_scope_new(s, sizeof *set, finalize);

    if (set)
        set->table = table;
    return set;
}

size_t lf_expr_set_find(lf_scope *s, lf_expr_set *set, const lf_expr *expr, bool adds)
{
    lf_map_value *known;
    uint64_t hash;

    if (!lf_ok(s))
        return LF_NOT_A_MEMBER;
    hash = hash_of(s, set->table, expr);
    while ((known = lf_map_at(s, &set->positions, NULL, hash++)) && known->number)
        if (same(s, set->table, lf_expr_set_at(set, known->number - 1), expr))
            return known->number - 1;
    if (!known || !adds || !lf_bytes_add(s, &set->members, &expr, sizeof(void *)))
        return LF_NOT_A_MEMBER;
    known->number = lf_expr_set_count(set);
    return known->number - 1;
}

size_t lf_expr_set_find_start(lf_scope *s, const lf_expr_set *set, const lf_expr *expr)
{
    const bool is_chain =
        expr->count > 2 && (expr->form == LF_EXPR_OPERATOR || expr->form == LF_EXPR_DIVIDE ||
                            expr->form == LF_EXPR_LOGIC);

    for (size_t i = 0; is_chain && i < lf_expr_set_count(set); i++)
        if (lf_expr_set_at(set, i)->count > 1 &&
            starts_with(s, set->table, expr, lf_expr_set_at(set, i)))
            return i;
    return LF_NOT_A_MEMBER;
}
