/* What operators apply to: literals, columns, calls, casts and conditionals. */
#include "expr/functions/functions.h"
#include "expr/parser.h"

#include <math.h>
#include <string.h>

/* Whether `token` is one of `words`, each of which is followed by a space. */
static bool is_among(const lf_token *token, const char *words)
{
    return token->kind == LF_TOKEN_WORD && lf_is_named(words, token->content, token->size);
}

static const lf_expr *literal(lf_parser *p, lf_literal value, size_t at)
{
    return lf_parsed(p, (lf_expr){.form = LF_EXPR_LITERAL, .literal = value, .at = at});
}

static const lf_expr *parse_number(lf_parser *p)
{
    const lf_token token = lf_advance(p);
    lf_literal number;

    if (!lf_literal_parse(p->s, token.content, token.size, &number))
        return lf_syntax_error(p, token.start,
                               "'%.*s' is not a number; a column of that name needs double quotes",
                               (int)LF_MIN(token.size, 80), token.content);
    return literal(p, number, token.start);
}

/* date '1994-01-01', timestamp '1994-01-01 12:00' or time '12:00'. */
static const lf_expr *parse_moment(lf_parser *p)
{
    const lf_token keyword = lf_advance(p), string = lf_advance(p);
    const char *text = lf_token_text(p->s, &string), *problem;
    lf_literal moment;

    if (!text)
        return NULL;
    problem = lf_parse_moment(text, &moment);
    if (!problem && lf_token_is(&keyword, "time") != (moment.kind == LF_LITERAL_TIME))
        problem = moment.kind == LF_LITERAL_TIME ? "it has no date" : "it has a date";
    if (!problem && lf_token_is(&keyword, "date") && moment.digits % LF_NANOS_PER_DAY)
        problem = "it has a time of day, so call it a timestamp";
    if (problem)
        return lf_syntax_error(p, string.start, "'%.80s' is not a valid %.*s: %s", text,
                               (int)keyword.size, keyword.content, problem);
    if (moment.kind != LF_LITERAL_TIME)
        moment.kind = lf_token_is(&keyword, "date") ? LF_LITERAL_DATE : LF_LITERAL_TIMESTAMP;
    return literal(p, moment, keyword.start);
}

/* interval '3 days', interval '3' day or interval 3 day. */
static const lf_expr *parse_interval(lf_parser *p)
{
    const size_t at = lf_advance(p).start;
    const lf_token count = lf_advance(p);
    lf_bytes *text = lf_bytes_new(p->s);
    const char *problem;
    lf_literal interval;

    lf_bytes_add(p->s, text, count.content, count.size);
    if (lf_ok(p->s) && !text->data[strspn(text->data, "-0123456789 ")]) {
        const lf_token unit = lf_advance(p);

        lf_bytes_print(p->s, text, " %.*s", (int)unit.size, unit.content);
    }
    if (!lf_ok(p->s))
        return NULL;
    if ((problem = lf_parse_interval(text->data, &interval)))
        return lf_syntax_error(p, count.start, "'%.80s' is not a valid interval: %s", text->data,
                               problem);
    return literal(p, interval, at);
}

static bool type_named(const lf_token *token, lf_type *spec)
{
    static const char *const numbers[LF_PTYPE_COUNT] = {
        [LF_U8] = "u8 uint8 utinyint ",     [LF_I8] = "i8 int8 tinyint ",
        [LF_U16] = "u16 uint16 usmallint ", [LF_I16] = "i16 int16 smallint ",
        [LF_U32] = "u32 uint32 uinteger ",  [LF_I32] = "i32 int32 int integer ",
        [LF_U64] = "u64 uint64 ubigint ",   [LF_I64] = "i64 int64 bigint ",
        [LF_F16] = "f16 float16 ",          [LF_I128] = "i128 int128 hugeint ",
        [LF_F32] = "f32 float32 real ",     [LF_F64] = "f64 float64 float double ",
        [LF_BOOL] = "bool boolean ",        [LF_I256] = "",
    };

    for (spec->ptype = LF_U8; spec->ptype < LF_PTYPE_COUNT; spec->ptype++) {
        if (is_among(token, numbers[spec->ptype])) {
            spec->kind = LF_KIND_NUMBER;
            return true;
        }
    }
    if (is_among(token, "decimal numeric "))
        spec->kind = LF_KIND_DECIMAL;
    else if (is_among(token, "date "))
        *spec = (lf_type){.kind = LF_KIND_DATE, .unit = LF_DAYS};
    else if (is_among(token, "timestamp datetime "))
        *spec = (lf_type){.kind = LF_KIND_TIMESTAMP, .unit = LF_MICROS};
    else
        return false;
    return true;
}

static int parse_bounded(lf_parser *p, const char *role, int least, int most)
{
    const lf_token token = lf_advance(p);
    lf_literal number;

    if (token.kind == LF_TOKEN_NUMBER &&
        lf_literal_parse(p->s, token.content, token.size, &number) &&
        number.kind == LF_LITERAL_INTEGER && number.digits >= least && number.digits <= most)
        return (int)number.digits;
    (void)lf_syntax_error(p, token.start, "the %s must be %d to %d", role, least, most);
    return least;
}

const lf_type *lf_parse_type(lf_parser *p)
{
    lf_type spec = {0};

    if (!type_named(&p->token, &spec))
        return lf_unexpected(p, "a type, such as i32, u8, f64, bool, decimal(15,2) or date");
    lf_advance(p);
    lf_accept(p, "precision");
    if (spec.kind == LF_KIND_DECIMAL && lf_expect(p, "(")) {
        spec.precision = parse_bounded(p, "precision", 1, LF_MAX_DIGITS);
        spec.scale = lf_accept(p, ",") ? parse_bounded(p, "scale", 0, spec.precision) : 0;
        lf_expect(p, ")");
    }
    return lf_type_new(p->s, &spec);
}

const lf_expr *lf_parse_cast(lf_parser *p, const lf_expr *operand)
{
    const size_t at = p->token.start;
    const lf_type *type = lf_parse_type(p);

    return lf_parsed(p, (lf_expr){.form = LF_EXPR_CAST,
                                  .text = "the cast",
                                  .type = type,
                                  .at = at,
                                  LF_OPERANDS(operand)});
}

static const lf_expr *parsed_builtin(lf_parser *p, const lf_builtin *f, lf_expr spec,
                                     lf_bytes *operands)
{
    const size_t count = lf_ok(p->s) ? LF_ITEM_COUNT(*operands, void *) : 0;
    const size_t limit = count < f->least ? f->least : f->most;

    if (count < f->least || count > f->most)
        return lf_syntax_error(p, spec.at, "%s takes %s%zu argument%s, not %zu", spec.text,
                               f->most == f->least ? ""
                               : count < f->least  ? "at least "
                                                   : "at most ",
                               limit, limit > 1 ? "s" : "", count);
    if (f->form == LF_EXPR_COMPARE) /* only NaN differs from itself */
        lf_add_operand(p, operands, LF_ITEMS(*operands, const lf_expr *)[0]);
    spec.form = f->lower ? LF_EXPR_CALL : f->form;
    spec.builtin = f->lower ? f : NULL;
    spec.code = f->lower ? 0 : f->code;
    return lf_parsed_list(p, spec, operands);
}

const lf_expr *lf_parsed_call(lf_parser *p, const char *name, size_t at, lf_bytes *operands)
{
    return parsed_builtin(p, lf_builtin_named(name, strlen(name)),
                          (lf_expr){.text = name, .at = at}, operands);
}

/* SQL has words between the arguments of two functions: extract(year from d), and
 * substring(s from 2 for 3). This reads the arguments before the last. */
static void parse_leading_arguments(lf_parser *p, const lf_token *name, lf_bytes *operands)
{
    const lf_token first = p->token, second = lf_second_token(p);

    if (lf_token_is(name, "extract") && lf_token_is(&second, "from")) {
        const lf_literal part = {LF_LITERAL_STRING, .text = lf_token_text(p->s, &first)};

        lf_add_operand(p, operands, literal(p, part, first.start));
        lf_advance(p);
        lf_advance(p);
    } else if (is_among(name, "substring substr ")) {
        lf_add_operand(p, operands, lf_parse_expression(p));
        if (lf_accept(p, "from"))
            lf_add_operand(p, operands, lf_parse_expression(p));
        else if (lf_token_is(&p->token, "for"))
            lf_add_operand(p, operands, literal(p, lf_literal_integer(1), p->token.start));
        if (!lf_accept(p, "for") && !lf_token_is(&p->token, ")"))
            lf_expect(p, ",");
    }
}

static const lf_expr *parse_call(lf_parser *p)
{
    static const lf_builtin cast = {"", 1, 1, .form = LF_EXPR_CAST};
    const lf_token name = lf_advance(p);
    lf_expr spec = {.at = name.start};
    const lf_expr *aggregate;
    const lf_builtin *f;
    lf_bytes *operands;
    lf_type type = {0};

    lf_advance(p);
    if ((aggregate = lf_parse_aggregate(p, &name)) || !lf_ok(p->s))
        return aggregate;
    spec.text = lf_token_text(p->s, &name);
    f = lf_builtin_named(name.content, name.size);
    if (!f && type_named(&name, &type) && type.kind != LF_KIND_DECIMAL) {
        f = &cast;
        spec.type = lf_type_new(p->s, &type);
    }
    if (!f)
        return lf_syntax_error(p, spec.at, "unknown function '%.80s'; there are %s", spec.text,
                               lf_builtin_names(p->s, NULL));
    operands = lf_bytes_new(p->s);
    parse_leading_arguments(p, &name, operands);
    lf_parse_list(p, operands, ")");
    return parsed_builtin(p, f, spec, operands);
}

/* if(c, a, b), or if c then a else b. Either may start with a parenthesis. */
static const lf_expr *parse_if(lf_parser *p, size_t at)
{
    const bool has_parenthesis = lf_accept(p, "(");
    const lf_expr *condition = lf_parse_expression(p), *then, *otherwise;

    if (has_parenthesis && lf_accept(p, ",")) {
        then = lf_parse_expression(p);
        otherwise = lf_expect(p, ",") ? lf_parse_expression(p) : NULL;
        lf_expect(p, ")");
    } else {
        if (has_parenthesis && lf_expect(p, ")"))
            condition = lf_parse_rest(p, condition);
        then = lf_expect(p, "then") ? lf_parse_expression(p) : NULL;
        otherwise = lf_expect(p, "else") ? lf_parse_expression(p) : NULL;
    }
    return lf_parsed(
        p, (lf_expr){.form = LF_EXPR_CASE, .at = at, LF_OPERANDS(condition, then, otherwise)});
}

static const lf_expr *parse_case(lf_parser *p, size_t at)
{
    const lf_expr *subject = lf_token_is(&p->token, "when") ? NULL : lf_parse_expression(p);
    lf_bytes *operands = lf_bytes_new(p->s);

    lf_expect(p, "when");
    do {
        const size_t when_at = p->token.start;
        const lf_expr *when = lf_parse_expression(p);

        if (subject)
            when = lf_parsed(p, (lf_expr){.form = LF_EXPR_COMPARE,
                                          .code = LF_EQ,
                                          .at = when_at,
                                          LF_OPERANDS(subject, when)});
        lf_add_operand(p, operands, when);
        lf_add_operand(p, operands, lf_expect(p, "then") ? lf_parse_expression(p) : NULL);
    } while (lf_accept(p, "when"));
    lf_add_operand(p, operands,
                   lf_accept(p, "else") ? lf_parse_expression(p)
                                        : literal(p, (lf_literal){LF_LITERAL_NULL}, at));
    lf_expect(p, "end");
    return lf_parsed_list(p, (lf_expr){.form = LF_EXPR_CASE, .at = at}, operands);
}

/* The number that a bare word stands for if no column has its name. */
static lf_literal number_named(const lf_token *word)
{
    if (!is_among(word, "inf infinity nan "))
        return (lf_literal){LF_LITERAL_NULL};
    return (lf_literal){LF_LITERAL_FLOAT, .real = lf_token_is(word, "nan") ? NAN : INFINITY};
}

static const lf_expr *parse_column(lf_parser *p)
{
    lf_bytes path = {0};
    const lf_expr *column = NULL;

    do {
        const lf_token name = p->token;
        const char *text = lf_token_text(p->s, &name);

        if (name.kind != LF_TOKEN_WORD && name.kind != LF_TOKEN_NAME)
            lf_unexpected(p, "the name of a field");
        lf_advance(p);
        if (text)
            lf_bytes_print(p->s, &path, "%s%s", column ? "." : "", text);
        if (lf_ok(p->s))
            column =
                lf_parsed(p, (lf_expr){.form = LF_EXPR_COLUMN,
                                       .literal = column ? (lf_literal){0} : number_named(&name),
                                       .text = path.data,
                                       .is_quoted = name.kind == LF_TOKEN_NAME,
                                       .at = name.start,
                                       .count = column != NULL,
                                       .operands = &column});
    } while (lf_accept(p, "."));
    lf_bytes_free(&path);
    return lf_ok(p->s) ? column : NULL;
}

/* Few words are reserved, so that columns may be called date, end, min or count. */
static const lf_expr *parse_word(lf_parser *p)
{
    const lf_token word = p->token, second = lf_second_token(p);
    const lf_expr *expr;

    if (is_among(&word, "and or then else when "))
        return lf_unexpected(p, "a value");
    if (lf_accept(p, "null"))
        return literal(p, (lf_literal){LF_LITERAL_NULL}, word.start);
    if (lf_accept(p, "true") || lf_accept(p, "false"))
        return literal(p, (lf_literal){LF_LITERAL_BOOL, .digits = lf_token_is(&word, "true")},
                       word.start);
    if (lf_accept(p, "if"))
        return parse_if(p, word.start);
    if (lf_accept(p, "case"))
        return parse_case(p, word.start);
    if (second.kind >= LF_TOKEN_NAME &&
        is_among(&word, "date time timestamp timestamptz datetime "))
        return parse_moment(p);
    if ((second.kind == LF_TOKEN_STRING || second.kind == LF_TOKEN_NUMBER) &&
        lf_token_is(&word, "interval"))
        return parse_interval(p);
    if (!lf_token_is(&second, "("))
        return parse_column(p);
    if (!lf_accept(p, "cast"))
        return parse_call(p);
    lf_advance(p);
    expr = lf_parse_expression(p);
    expr = lf_expect(p, "as") ? lf_parse_cast(p, expr) : NULL;
    return lf_expect(p, ")") ? expr : NULL;
}

const lf_expr *lf_parse_term(lf_parser *p)
{
    const lf_token token = p->token;
    const lf_expr *inner;

    switch (token.kind) {
    case LF_TOKEN_NUMBER:
        return parse_number(p);
    case LF_TOKEN_STRING:
        lf_advance(p);
        return literal(p, (lf_literal){LF_LITERAL_STRING, .text = lf_token_text(p->s, &token)},
                       token.start);
    case LF_TOKEN_NAME:
        return parse_column(p);
    case LF_TOKEN_WORD:
        return parse_word(p);
    default:
        if (!lf_accept(p, "("))
            return lf_unexpected(p, "a value");
        inner = lf_parse_expression(p);
        return lf_expect(p, ")") ? inner : NULL;
    }
}
