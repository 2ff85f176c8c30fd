/* The operators, by precedence climbing. */
#include "expr/parser.h"

#include "core/stack.h"

#include <string.h>

typedef enum level {
    LEVEL_CONDITIONAL = 1,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_IS,
    LEVEL_COMPARE,
    LEVEL_BIT_OR,
    LEVEL_BIT_AND,
    LEVEL_SHIFT,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_SIGN,
    LEVEL_CAST
} level;

typedef struct infix infix;

/* Parses what follows an infix operator, which stood at `at`. */
typedef const lf_expr *infix_fn(lf_parser *p, const infix *op, const lf_expr *left, size_t at);

struct infix {
    const char *spelling;
    level binds;
    infix_fn *parse;
    lf_operator code;
};

static const lf_expr *parse_level(lf_parser *p, level least);
static const infix *next_infix(const lf_parser *p);

lf_token lf_second_token(const lf_parser *p)
{
    return lf_ok(p->s) ? lf_token_at(p->source->data, p->token.end) : (lf_token){LF_TOKEN_END};
}

lf_token lf_advance(lf_parser *p)
{
    const lf_token token = p->token;

    p->previous_end = token.end;
    p->token = lf_ok(p->s) ? lf_token_at(p->source->data, token.end) : (lf_token){LF_TOKEN_END};
    if (lf_token_is(&p->token, "-") && p->source->data[p->token.end] == '-')
        (void)lf_syntax_error(p, p->token.start,
                              "'--' starts a comment in SQL, and there are none here; for two "
                              "minus signs, put a space between them");
    if (p->token.kind == LF_TOKEN_UNCLOSED)
        (void)lf_syntax_error(p, p->token.start, "this quote is never closed");
    return token;
}

bool lf_accept(lf_parser *p, const char *spelling)
{
    if (!lf_ok(p->s) || !lf_token_is(&p->token, spelling))
        return false;
    lf_advance(p);
    return true;
}

const char *lf_advice_on(const lf_token *word)
{
    static const char *const advice[][2] = {
        {"distinct", "for `is distinct from`, write coalesce(a != b, (a is null) != (b is null))"},
        {"filter", "put the condition inside, as in sum(case when c then x end)"},
        {"ilike", "there is only `like`, in which letter case counts"},
        {"over",
         "there are no window functions; join the table with the answer of a grouped query"},
    };

    for (size_t i = 0; i < LF_COUNT(advice); i++)
        if (lf_token_is(word, advice[i][0]))
            return advice[i][1];
    return NULL;
}

void *lf_unexpected(lf_parser *p, const char *wanted)
{
    const lf_token *found = &p->token;
    const char *advice = lf_advice_on(found);

    if (found->kind == LF_TOKEN_END)
        return lf_syntax_error(p, found->start, "expected %s, but the expression ends", wanted);
    return lf_syntax_error(p, found->start, "expected %s, not '%.*s'%s%s", wanted,
                           (int)LF_MIN(found->size, 80), found->content, advice ? ": " : "",
                           advice ? advice : "");
}

bool lf_expect(lf_parser *p, const char *spelling)
{
    char wanted[16] = "'";

    if (lf_accept(p, spelling))
        return true;
    *stpcpy(wanted + 1, spelling) = '\'';
    return lf_unexpected(p, wanted);
}

const lf_expr *lf_parsed(lf_parser *p, lf_expr spec)
{
    spec.source = p->source;
    return lf_ok(p->s) ? lf_expr_new(p->s, &spec) : NULL;
}

void lf_add_operand(lf_parser *p, lf_bytes *list, const lf_expr *operand)
{
    lf_bytes_add(p->s, list, &operand, sizeof(void *));
}

const lf_expr *lf_parsed_list(lf_parser *p, lf_expr spec, const lf_bytes *list)
{
    if (!lf_ok(p->s))
        return NULL;
    spec.count = LF_ITEM_COUNT(*list, void *);
    spec.operands = LF_ITEMS(*list, const lf_expr *);
    return lf_parsed(p, spec);
}

void lf_parse_list(lf_parser *p, lf_bytes *list, const char *closing)
{
    while (lf_ok(p->s) && !lf_token_is(&p->token, closing)) {
        lf_add_operand(p, list, lf_parse_expression(p));
        if (!lf_accept(p, ","))
            break;
    }
    lf_expect(p, closing);
}

static const lf_expr *negated(lf_parser *p, bool negate, const lf_expr *operand, size_t at)
{
    return negate ? lf_parsed(p, (lf_expr){.form = LF_EXPR_NOT, .at = at, LF_OPERANDS(operand)})
                  : operand;
}

static const lf_expr *comparison(lf_parser *p, lf_operator code, const lf_expr *a, const lf_expr *b,
                                 size_t at)
{
    return lf_parsed(p,
                     (lf_expr){.form = LF_EXPR_COMPARE, .code = code, .at = at, LF_OPERANDS(a, b)});
}

/* A run of one operator is one node, so that a long sum or `or` is not deep. */
static const lf_expr *parse_run(lf_parser *p, const infix *op, const lf_expr *left, size_t at)
{
    lf_bytes *operands = lf_bytes_new(p->s);

    lf_add_operand(p, operands, left);
    do
        lf_add_operand(p, operands, parse_level(p, op->binds + 1));
    while (lf_accept(p, op->spelling));
    return lf_parsed_list(p,
                          (lf_expr){.form = op->binds < LEVEL_NOT ? LF_EXPR_LOGIC
                                            : op->code == LF_DIV  ? LF_EXPR_DIVIDE
                                                                  : LF_EXPR_OPERATOR,
                                    .code = op->code,
                                    .text = op->spelling,
                                    .at = at},
                          operands);
}

/* Languages disagree on what `a < b < c` and `a > 1 & b > 2` mean, so both are refused. */
static const lf_expr *parse_compare(lf_parser *p, const infix *op, const lf_expr *left, size_t at)
{
    const lf_expr *right = parse_level(p, LEVEL_COMPARE + 1);
    const infix *next = next_infix(p);

    if (next && next->parse == parse_compare)
        return lf_syntax_error(p, p->token.start,
                               "comparisons do not chain: join them with 'and', use 'between', or "
                               "put each in parentheses");
    return op->spelling[0] == '>' ? comparison(p, op->code, right, left, at)
                                  : comparison(p, op->code, left, right, at);
}

static const lf_expr *parse_between(lf_parser *p, const infix *op, const lf_expr *left, size_t at)
{
    const lf_expr *low = parse_level(p, LEVEL_COMPARE + 1);
    const lf_expr *high = lf_expect(p, "and") ? parse_level(p, LEVEL_COMPARE + 1) : NULL;
    const lf_expr *above = comparison(p, LF_LE, low, left, at);

    return lf_parsed(p, (lf_expr){.form = LF_EXPR_LOGIC,
                                  .code = LF_AND,
                                  .at = at,
                                  LF_OPERANDS(above, comparison(p, LF_LE, left, high, at))});
}

static const lf_expr *parse_in(lf_parser *p, const infix *op, const lf_expr *left, size_t at)
{
    lf_bytes *operands = lf_bytes_new(p->s);

    lf_add_operand(p, operands, left);
    if (lf_accept(p, "["))
        lf_parse_list(p, operands, "]");
    else if (lf_expect(p, "("))
        lf_parse_list(p, operands, ")");
    return lf_parsed_list(p, (lf_expr){.form = LF_EXPR_IN, .at = at}, operands);
}

/* With no wildcard it is an equality, by which zones and files can be skipped. */
static const lf_expr *parse_like(lf_parser *p, const infix *op, const lf_expr *left, size_t at)
{
    const lf_expr *pattern = parse_level(p, LEVEL_COMPARE + 1);
    lf_bytes *operands = lf_bytes_new(p->s);

    lf_add_operand(p, operands, left);
    lf_add_operand(p, operands, pattern);
    if (lf_accept(p, "escape"))
        lf_add_operand(p, operands, parse_level(p, LEVEL_COMPARE + 1));
    else if (pattern && pattern->literal.text && !strpbrk(pattern->literal.text, "%_"))
        return comparison(p, LF_EQ, left, pattern, at);
    return lf_parsed_call(p, "like", at, operands);
}

/* `not in`, `not between` and `not like`. */
static const lf_expr *parse_not(lf_parser *p, const infix *op, const lf_expr *left, size_t at)
{
    op = next_infix(p);
    if (!op || (op->parse != parse_in && op->parse != parse_between && op->parse != parse_like))
        return lf_unexpected(p, "'in', 'between' or 'like'");
    lf_advance(p);
    return negated(p, true, op->parse(p, op, left, at), at);
}

/* `isnull` and `notnull`, which in a list would otherwise pass for aliases. */
static const lf_expr *parse_isnull(lf_parser *p, const infix *op, const lf_expr *left, size_t at)
{
    return negated(p, op->code == LF_NOT,
                   lf_parsed(p, (lf_expr){.form = LF_EXPR_IS_NULL, .at = at, LF_OPERANDS(left)}),
                   at);
}

static const lf_expr *parse_is(lf_parser *p, const infix *op, const lf_expr *left, size_t at)
{
    const bool negate = lf_accept(p, "not"), is_false = lf_accept(p, "false");
    const lf_expr *test, *no;

    if (is_false || lf_accept(p, "true")) {
        no = lf_parsed(p, (lf_expr){.literal = {LF_LITERAL_BOOL}, .at = at});
        test = negated(p, true, negated(p, !is_false, left, at), at);
        test = lf_parsed(p, (lf_expr){.form = LF_EXPR_COALESCE, .at = at, LF_OPERANDS(test, no)});
    } else if (lf_accept(p, "null") || lf_accept(p, "none")) {
        test = parse_isnull(p, op, left, at);
    } else if (lf_accept(p, "nan")) {
        test = comparison(p, LF_NE, left, left, at);
    } else {
        return lf_unexpected(p, "'null', 'true', 'false' or 'nan'");
    }
    return negated(p, negate, test, at);
}

/* C's `condition ? a : b`, and Python's `a if condition else b`. */
static const lf_expr *parse_choice(lf_parser *p, const infix *op, const lf_expr *left, size_t at)
{
    const bool is_c = op->spelling[0] == '?';
    const lf_expr *middle = parse_level(p, is_c ? LEVEL_CONDITIONAL : LEVEL_OR);
    const lf_expr *otherwise = lf_expect(p, is_c ? ":" : "else") ? lf_parse_expression(p) : NULL;

    return lf_parsed(p,
                     (lf_expr){.form = LF_EXPR_CASE,
                               .at = at,
                               LF_OPERANDS(is_c ? left : middle, is_c ? middle : left, otherwise)});
}

static const lf_expr *parse_cast(lf_parser *p, const infix *op, const lf_expr *left, size_t at)
{
    return lf_parse_cast(p, left);
}

static const lf_expr *refuse_ambiguous(lf_parser *p, const infix *op, const lf_expr *left,
                                       size_t at)
{
    if (op->spelling[0] == '/')
        return lf_syntax_error(
            p, at,
            "'//' rounds down in Python and toward zero in SQL; div(a, b) rounds toward zero");
    if (op->spelling[0] == '*')
        return lf_syntax_error(p, at,
                               "languages disagree on how tightly '**' binds; write pow(a, b)");
    return lf_syntax_error(
        p, at, "'^' is a power in SQL and an exclusive or in C; write pow(a, b) or xor(a, b)");
}

static const infix *next_infix(const lf_parser *p)
{
    static const infix operators[] = {
        {"?", LEVEL_CONDITIONAL, parse_choice},
        {"if", LEVEL_CONDITIONAL, parse_choice},
        {"or", LEVEL_OR, parse_run, LF_OR},
        {"and", LEVEL_AND, parse_run, LF_AND},
        {"is", LEVEL_IS, parse_is},
        {"isnull", LEVEL_IS, parse_isnull},
        {"notnull", LEVEL_IS, parse_isnull, LF_NOT},
        {"=", LEVEL_COMPARE, parse_compare, LF_EQ},
        {"!=", LEVEL_COMPARE, parse_compare, LF_NE},
        {"<", LEVEL_COMPARE, parse_compare, LF_LT},
        {"<=", LEVEL_COMPARE, parse_compare, LF_LE},
        {">", LEVEL_COMPARE, parse_compare, LF_LT},
        {">=", LEVEL_COMPARE, parse_compare, LF_LE},
        {"between", LEVEL_COMPARE, parse_between},
        {"in", LEVEL_COMPARE, parse_in},
        {"like", LEVEL_COMPARE, parse_like},
        {"not", LEVEL_COMPARE, parse_not},
        {"|", LEVEL_BIT_OR, parse_run, LF_OR},
        {"&", LEVEL_BIT_AND, parse_run, LF_AND},
        {"<<", LEVEL_SHIFT, parse_run, LF_SHL},
        {">>", LEVEL_SHIFT, parse_run, LF_SHR},
        {"+", LEVEL_SUM, parse_run, LF_ADD},
        {"-", LEVEL_SUM, parse_run, LF_SUB},
        {"*", LEVEL_PRODUCT, parse_run, LF_MUL},
        {"/", LEVEL_PRODUCT, parse_run, LF_DIV},
        {"%", LEVEL_PRODUCT, parse_run, LF_MOD},
        {"//", LEVEL_PRODUCT, refuse_ambiguous},
        {"^", LEVEL_CAST, refuse_ambiguous},
        {"**", LEVEL_CAST, refuse_ambiguous},
        {"::", LEVEL_CAST, parse_cast},
    };

    for (size_t i = 0; lf_ok(p->s) && i < LF_COUNT(operators); i++)
        if (lf_token_is(&p->token, operators[i].spelling))
            return &operators[i];
    return NULL;
}

static const lf_expr *parse_prefixed(lf_parser *p)
{
    const size_t at = p->token.start;
    bool is_minus;

    if (lf_accept(p, "not"))
        return negated(p, true, parse_level(p, LEVEL_NOT), at);
    if (lf_accept(p, "!"))
        return negated(p, true, parse_level(p, LEVEL_SIGN), at);
    if (lf_accept(p, "+"))
        return parse_level(p, LEVEL_SIGN);
    if ((is_minus = lf_accept(p, "-")) || lf_accept(p, "~")) {
        const lf_expr *operand = parse_level(p, LEVEL_SIGN);

        return lf_parsed(p, (lf_expr){.form = LF_EXPR_OPERATOR,
                                      .code = is_minus ? LF_NEG : LF_NOT,
                                      .text = is_minus ? "-" : "~",
                                      .at = at,
                                      LF_OPERANDS(operand)});
    }
    return lf_parse_term(p);
}

static const lf_expr *parse_infixes(lf_parser *p, const lf_expr *left, level least)
{
    for (const infix *op; (op = next_infix(p)) && op->binds >= least;)
        left = op->parse(p, op, left, lf_advance(p).start);
    return lf_ok(p->s) ? left : NULL;
}

static const lf_expr *parse_level(lf_parser *p, level least)
{
    const lf_expr *expr = NULL;

    /* An operator and its parentheses count as two levels here. */
    if (++p->depth > 2 * LF_MAX_EXPR_DEPTH)
        lf_fail_at(p->s, LF_LIMIT, p->source, p->token.start,
                   "the expression nests deeper than the limit of %d", LF_MAX_EXPR_DEPTH);
    if (lf_require_stack(p->s))
        expr = parse_infixes(p, parse_prefixed(p), least);
    p->depth--;
    return expr;
}

const lf_expr *lf_parse_expression(lf_parser *p)
{
    return parse_level(p, LEVEL_CONDITIONAL);
}

const lf_expr *lf_parse_rest(lf_parser *p, const lf_expr *first)
{
    return parse_infixes(p, first, LEVEL_CONDITIONAL);
}

lf_parser lf_parser_open(lf_scope *s, const char *expression)
{
    lf_parser p = {s};

    if (lf_given(s, expression) &&
        lf_require(s, strnlen(expression, LF_MAX_EXPR_BYTES + 1) <= LF_MAX_EXPR_BYTES, LF_LIMIT,
                   "the expression is longer than the limit of %zu bytes", LF_MAX_EXPR_BYTES))
        p.source = lf_expr_source_new(s, expression);
    lf_advance(&p);
    return p;
}

bool lf_parser_finish(lf_parser *p, const char *wanted)
{
    lf_accept(p, ";");
    if (p->token.kind != LF_TOKEN_END)
        lf_unexpected(p, wanted);
    return lf_ok(p->s);
}

static const lf_expr *parse_all(lf_parser p)
{
    const lf_expr *expr = lf_parse_expression(&p);

    return lf_parser_finish(&p, "an operator") ? expr : NULL;
}

/* A condition may come with its keyword, but a column or a function may be called `where` too. */
static bool starts_with_keyword(const lf_parser *p)
{
    lf_scope trial;

    if (!lf_ok(p->s) || !lf_token_is(&p->token, "where"))
        return false;
    trial = lf_scope_open(NULL);
    parse_all(lf_parser_open(&trial, p->source->data));
    return lf_scope_close(&trial) == LF_INVALID;
}

const lf_expr *lf_expr_parse(lf_scope *s, const char *text)
{
    lf_parser p = lf_parser_open(s, text);

    if (starts_with_keyword(&p))
        lf_advance(&p);
    return parse_all(p);
}

const lf_type *lf_expr_parse_type(lf_scope *s, const char *text)
{
    lf_parser p = lf_parser_open(s, text);
    const lf_type *type = lf_parse_type(&p);

    return lf_parser_finish(&p, "the end of the type") ? type : NULL;
}
