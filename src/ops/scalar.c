/* The bodies of ops/scalar.h as nodes. One with a single operand has it as both inputs. */
#include "ops/scalar.h"

#include "ops/ops.h"
#include "ops/rowwise.h"

#define BODY_TILE(code, call, Result, Operand, range, expression)                                  \
    LF_INLINE const void *tile_##code(const lf_tile *tile, const void *const *in, Result out[])    \
    {                                                                                              \
        const Operand *left = in[0], *right = in[1];                                               \
        const size_t rows = lf_tile_padded(tile);                                                  \
                                                                                                   \
        LF_SIMD                                                                                    \
        for (size_t i = 0; i < rows; i++) {                                                        \
            const Operand a = left[i], b __attribute__((unused)) = right[i];                       \
                                                                                                   \
            out[i] = (Result)(expression);                                                         \
        }                                                                                          \
        return out;                                                                                \
    }                                                                                              \
    LF_TILE_FNS(fns_##code, tile_##code(tile, in, out))

LF_BODIES(BODY_TILE)

/* A call by name converts its operands to one type, so a body of another would get them rounded. */
#define REAL(names, operands) f64
#define CALENDAR(names) i32
#define UNNAMED void
#define IS(A, B) __builtin_types_compatible_p(A, B)
#define CHECK_TYPES(code, call, Result, Operand, ...)                                              \
    _Static_assert(IS(call, void) || (IS(call, Result) && IS(call, Operand)),                      \
                   #code " has other types than its kind of call");

LF_BODIES(CHECK_TYPES)

typedef struct body {
    lf_tile_fn *const *fns;
    const char *name;
    lf_ptype result, operand;
    enum { ANY, BOUNDED, RISING, REMAINDER } bounds;
    i32 low, high;
} body;

#define WITHIN(low, high) BOUNDED, low, high
#define PTYPE(T) _Generic((T)0, f64 : LF_F64, u64 : LF_U64, i64 : LF_I64, i32 : LF_I32)
#define ENTRY(code, call, Result, Operand, range, expression)                                      \
    [code] = {fns_##code, #code, PTYPE(Result), PTYPE(Operand), range},

static const body bodies[LF_BODY_COUNT] = {LF_BODIES(ENTRY)};

lf_node *lf_node_scalar(lf_scope *s, unsigned code, lf_node *a, lf_node *b)
{
    lf_node *inputs[] = {lf_node_cast(s, a, bodies[code].operand), NULL};

    inputs[1] = b ? lf_node_cast(s, b, bodies[code].operand) : inputs[0];
    return lf_node_rowwise(s, &lf_op_scalar, bodies[code].result, code, inputs, 2);
}

bool lf_body_rises(unsigned code)
{
    return bodies[code].bounds == RISING;
}

static i128 result_at(unsigned code, i128 a, i128 b)
{
    return lf_scalar_integer(bodies[code].result,
                             &(lf_scalar){{lf_run_body(code, (u64)a, (u64)b)}});
}

static lf_bounds range(const lf_node_spec *node, const lf_bounds *inputs)
{
    const body *own = &bodies[node->variant];
    const lf_bounds a = inputs[0], b = inputs[1];

    if (own->bounds == BOUNDED)
        return (lf_bounds){own->low, own->high};
    if (own->bounds == REMAINDER && b.low > 1)
        return (lf_bounds){0, b.high - 1};
    if (own->bounds == RISING && (b.low == b.high || node->children[0] == node->children[1]))
        return (lf_bounds){result_at(node->variant, a.low, b.low),
                           result_at(node->variant, a.high, b.low)};
    return lf_range_of_type(own->result);
}

static void spell(lf_scope *s, lf_bytes *text, const lf_instr *instr)
{
    lf_bytes_print(s, text, "Scalar<%s, %s>", lf_ptype_name(instr->type),
                   bodies[instr->variant].name);
}

static lf_tile_fn *cpu(const lf_instr *instr, lf_isa isa)
{
    return bodies[instr->variant].fns[isa];
}

const lf_op lf_op_scalar = {
    .name = "Scalar",
    .header = "ops/scalar.cuh",
    .rowwise = true,
    .pure = true,
    .costly = true,
    .range = range,
    .spell = spell,
    .cpu = cpu,
};
