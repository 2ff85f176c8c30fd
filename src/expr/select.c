/* Parses the clauses of a query, and the calls of aggregates in them. */
#include "expr/parser.h"

#include <stdio.h>

typedef struct aggregate {
    const char *name;
    lf_call_kind kind;
} aggregate;

static const aggregate *aggregate_named(const lf_token *name)
{
    static const aggregate all[] = {
        {"sum", LF_CALL_SUM},
        {"min", LF_CALL_MIN},
        {"max", LF_CALL_MAX},
        {"count", LF_CALL_COUNT},
        {"mean", LF_CALL_MEAN},
        {"avg", LF_CALL_MEAN},
        {"average", LF_CALL_MEAN},
        {"var", LF_CALL_VAR},
        {"variance", LF_CALL_VAR},
        {"var_samp", LF_CALL_VAR},
        {"var_pop", LF_CALL_VAR_POP},
        {"std", LF_CALL_STDDEV},
        {"stddev", LF_CALL_STDDEV},
        {"stddev_samp", LF_CALL_STDDEV},
        {"stddev_pop", LF_CALL_STDDEV_POP},
        {"median", LF_CALL_QUANTILE_CONT},
        {"quantile", LF_CALL_QUANTILE},
        {"quantile_disc", LF_CALL_QUANTILE},
        {"quantile_cont", LF_CALL_QUANTILE_CONT},
    };

    for (size_t i = 0; i < LF_COUNT(all); i++)
        if (lf_token_is(name, all[i].name))
            return &all[i];
    return NULL;
}

/* The text from byte `start` to the end of the latest token. */
static const char *text_from(lf_parser *p, size_t start)
{
    if (!lf_ok(p->s))
        return NULL;
    return lf_token_text(
        p->s, &(lf_token){.content = p->source->data + start, .size = p->previous_end - start});
}

static lf_literal parse_fraction(lf_parser *p)
{
    const size_t at = p->token.start;
    const lf_expr *given = lf_parse_expression(p);
    const lf_literal *x = given && given->form == LF_EXPR_LITERAL ? &given->literal : NULL;

    if (!x || !lf_literal_is_number(x) || !(x->real >= 0 && x->real <= 1)) {
        (void)lf_syntax_error(p, at, "the fraction of a quantile must be a number from 0 to 1");
        return (lf_literal){0};
    }
    return lf_literal_integer(lf_literal_is_exact(x)
                                  ? LF_MIN(lf_bracket_of_number(x, 18).floor, LF_WHOLE_FRACTION)
                                  : (i128)(x->real * (double)LF_WHOLE_FRACTION));
}

static const lf_expr *parse_extreme_of_several(lf_parser *p, const aggregate *f, size_t at,
                                               const lf_expr *first)
{
    lf_bytes *operands = lf_bytes_new(p->s);

    lf_add_operand(p, operands, first);
    lf_parse_list(p, operands, ")");
    return lf_parsed_call(p, f->name, at, operands);
}

/* A column may be called distinct. */
static bool accept_distinct(lf_parser *p)
{
    lf_token next;

    if (!lf_ok(p->s) || !lf_token_is(&p->token, "distinct"))
        return false;
    next = lf_second_token(p);
    if (next.kind == LF_TOKEN_END || lf_token_is(&next, ",") || lf_token_is(&next, ")"))
        return false;
    return lf_accept(p, "distinct");
}

const lf_expr *lf_parse_aggregate(lf_parser *p, const lf_token *name)
{
    const aggregate *f = aggregate_named(name);
    const lf_expr *argument = NULL;
    lf_expr spec = {.form = LF_EXPR_AGGREGATE, .at = name->start, .operands = &argument};

    if (!f)
        return NULL;
    spec.aggregate = f->kind;
    if (f->kind == LF_CALL_COUNT && accept_distinct(p))
        spec.aggregate = LF_CALL_COUNT_DISTINCT;
    else if (accept_distinct(p))
        return lf_syntax_error(p, spec.at, "only count takes 'distinct'");
    if (spec.aggregate != LF_CALL_COUNT || !(lf_accept(p, "*") || lf_token_is(&p->token, ")")))
        argument = lf_parse_expression(p);
    if ((f->kind == LF_CALL_MIN || f->kind == LF_CALL_MAX) && lf_accept(p, ","))
        return parse_extreme_of_several(p, f, spec.at, argument);
    if (lf_token_is(name, "median"))
        spec.literal = lf_literal_integer(LF_WHOLE_FRACTION / 2);
    else if (f->kind >= LF_CALL_QUANTILE && lf_expect(p, ","))
        spec.literal = parse_fraction(p);
    if (!lf_expect(p, ")"))
        return NULL;
    if (!p->takes_aggregates)
        return lf_syntax_error(p, spec.at,
                               "%s is an aggregate here, and belongs in a query's list, in "
                               "`having` or in `order_by`",
                               f->name);
    if (argument && argument->has_aggregates)
        return lf_syntax_error(p, spec.at, "an aggregate cannot be inside another");
    spec.count = argument != NULL;
    spec.text = text_from(p, spec.at);
    return lf_parsed(p, spec);
}

/* People often write a whole SQL statement, or go on to the next clause, so the error says where
 * that belongs. */
static void refuse_clause(lf_parser *p)
{
    static const char *const clauses[][2] = {
        {"where", "its condition is given apart, as `where`"},
        {"from", "its table is given apart"},
        {"group", "its keys are given apart, as `group_by`"},
        {"having", "`having` is given apart"},
        {"order", "its order is given apart, as `order_by`"},
        {"limit", "`limit` is given apart"},
    };

    for (size_t i = 0; i < LF_COUNT(clauses); i++)
        if (lf_token_is(&p->token, clauses[i][0]))
            (void)lf_syntax_error(p, p->token.start, "a query is no SQL statement: %s",
                                  clauses[i][1]);
}

/* Whether the next token, which follows `expr`, is an alias with no `as`. In `day + 1 month`, the
 * writer may well have meant an interval. */
static bool is_bare_alias(lf_parser *p, const lf_expr *expr)
{
    const lf_token word = p->token;
    lf_literal interval;
    lf_token next;
    char text[32];

    if (word.kind != LF_TOKEN_WORD)
        return word.kind == LF_TOKEN_NAME;
    snprintf(text, sizeof text, "1 %.*s", (int)word.size, word.content);
    if (expr->form == LF_EXPR_OPERATOR && (expr->code == LF_ADD || expr->code == LF_SUB) &&
        expr->operands[expr->count - 1]->form == LF_EXPR_LITERAL &&
        !lf_parse_interval(text, &interval))
        (void)lf_syntax_error(
            p, word.start,
            "'%s' may be a unit or a name; write `interval` before the number, or "
            "`as` before the name",
            text + 2);
    next = lf_second_token(p);
    return !lf_advice_on(&word) || next.kind == LF_TOKEN_END || lf_token_is(&next, ",") ||
           lf_token_is(&next, ";");
}

static void parse_item(lf_parser *p, lf_bytes *list)
{
    const size_t start = p->token.start;
    lf_select_item item = {lf_accept(p, "*") ? NULL : lf_parse_expression(p)};

    item.name = text_from(p, start);
    refuse_clause(p);
    if (item.expr && (lf_accept(p, "as") || is_bare_alias(p, item.expr))) {
        if (p->token.kind != LF_TOKEN_WORD && p->token.kind < LF_TOKEN_NAME)
            lf_unexpected(p, "a name");
        item.name = lf_token_text(p->s, &p->token);
        item.has_alias = true;
        lf_advance(p);
    }
    lf_bytes_add(p->s, list, &item, sizeof item);
}

static void parse_key(lf_parser *p, lf_bytes *list)
{
    lf_add_operand(p, list, lf_parse_expression(p));
}

static void parse_order_item(lf_parser *p, lf_bytes *list)
{
    const size_t at = p->token.start;
    lf_order_item item = {lf_parse_expression(p)};

    if (item.expr && !item.expr->has_columns && !item.expr->has_aggregates &&
        (item.expr->form != LF_EXPR_LITERAL || item.expr->literal.kind != LF_LITERAL_INTEGER))
        (void)lf_syntax_error(p, at,
                              "a constant gives no order; write a name with no single quotes, or a "
                              "position in the list, and then asc or desc");
    item.descending = lf_accept(p, "desc") || lf_accept(p, "descending");
    if (!item.descending && !lf_accept(p, "asc"))
        lf_accept(p, "ascending");
    if (lf_accept(p, "nulls") && !(item.nulls_first = lf_accept(p, "first")))
        lf_expect(p, "last");
    lf_bytes_add(p->s, list, &item, sizeof item);
}

/* The rest of the text: entries that are parted by commas, and may end with one. */
static const lf_bytes *parse_entries(lf_parser *p, void (*parse)(lf_parser *p, lf_bytes *list),
                                     const char *wanted)
{
    static const lf_bytes none;
    lf_bytes *list = lf_bytes_new(p->s);

    do
        parse(p, list);
    while (lf_accept(p, ",") && p->token.kind != LF_TOKEN_END);
    refuse_clause(p);
    return lf_parser_finish(p, wanted) ? list : &none;
}

/* A clause may come with its keywords, which are `first` and "by". */
static lf_parser start_clause(lf_scope *s, const char *text, const char *first)
{
    lf_parser p = lf_parser_open(s, text);
    const lf_token second = lf_second_token(&p);

    if (lf_token_is(&second, "by") && lf_accept(&p, first))
        lf_advance(&p);
    return p;
}

lf_select lf_select_parse(lf_scope *s, const lf_clauses *clauses)
{
    lf_parser p = lf_parser_open(s, clauses->select);
    lf_select select = {0};
    const lf_bytes *list;

    p.takes_aggregates = true;
    lf_accept(&p, "select");
    select.is_distinct = accept_distinct(&p);
    list = parse_entries(&p, parse_item, "an operator, ',' or 'as'");
    select.rows.items = LF_ITEMS(*list, lf_select_item);
    select.rows.item_count = LF_ITEM_COUNT(*list, lf_select_item);
    select.rows.condition = clauses->where ? lf_expr_parse(s, clauses->where) : NULL;
    if (clauses->group_by) {
        p = start_clause(s, clauses->group_by, "group");
        list = parse_entries(&p, parse_key, "an operator or ','");
        select.keys = LF_ITEMS(*list, const lf_expr *);
        select.key_count = LF_ITEM_COUNT(*list, void *);
    }
    if (clauses->having) {
        p = lf_parser_open(s, clauses->having);
        p.takes_aggregates = true;
        lf_accept(&p, "having");
        select.having = lf_parse_expression(&p);
        refuse_clause(&p);
        lf_parser_finish(&p, "an operator");
    }
    if (clauses->order_by) {
        p = start_clause(s, clauses->order_by, "order");
        p.takes_aggregates = true;
        list = parse_entries(&p, parse_order_item, "an operator, ',', asc, desc or nulls");
        select.rows.order = LF_ITEMS(*list, lf_order_item);
        select.rows.order_count = LF_ITEM_COUNT(*list, lf_order_item);
    }
    return select;
}
