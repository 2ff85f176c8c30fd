/* Finds where the parts of a chunk of tokens lie. See stored.h. */
#include "strings/text.h"

/* Zeros that a cast would add need not be stored first. */
static lf_node *unextended(lf_node *tree)
{
    lf_node *input = tree->is.op == &lf_op_cast ? tree->is.children[0] : tree;

    return lf_is_unsigned(input->is.type) && input->is.type < tree->is.type ? input : tree;
}

void lf_list_stored_parts(const lf_array *chunk, lf_node *parts[LF_STORED_PARTS])
{
    parts[LF_PART_OFFSETS] = unextended(chunk->offsets);
    parts[LF_PART_CODES] = chunk->children[LF_CODES]->values;
    parts[LF_PART_BOUNDS] = unextended(chunk->children[LF_STORED_BOUNDS]->values);
    parts[LF_PART_BYTES] = chunk->children[LF_STORED_TOKENS]->values;
}

static lf_stored stored_of(const lf_node *tree)
{
    uint64_t offset;
    const lf_node_spec *leaf = &lf_node_unwrap(tree, &offset)->is;
    const u32 size = (u32)lf_width_index(tree->is.type);

    if (leaf->op != &lf_op_bitpacked || size > 2 || (uintptr_t)leaf->buffer->data % 16 ||
        offset + tree->is.length > LF_MOST_STORED_ROWS)
        return (lf_stored){lf_node_address(tree), .size = size};
    return (lf_stored){leaf->buffer->data, (u32)leaf->value.words[0], (u32)offset, size,
                       (u32)leaf->param};
}

lf_stored_text lf_stored_text_of(lf_node *const *parts, uint64_t token_count)
{
    const lf_node *bytes = parts[LF_PART_BYTES];

    return (lf_stored_text){
        .bytes = lf_node_address(bytes),
        .byte_count = lf_ptype_bytes(bytes->is.type, bytes->is.length),
        .offsets = stored_of(parts[LF_PART_OFFSETS]),
        .codes = stored_of(parts[LF_PART_CODES]),
        .bounds = stored_of(parts[LF_PART_BOUNDS]),
        .code_count = (u32)parts[LF_PART_CODES]->is.length,
        .token_count = (u32)token_count,
    };
}

/* The CPU unpacks whole blocks far faster than single rows. */
void lf_plan_stored_text(lf_scope *s, lf_plan *plan, lf_node *const *parts, lf_stored_text *text)
{
    lf_stored *const own[] = {[LF_PART_OFFSETS] = &text->offsets,
                              [LF_PART_CODES] = &text->codes,
                              [LF_PART_BOUNDS] = &text->bounds};

    for (size_t i = 0; i < LF_COUNT(own); i++)
        if (!own[i]->data || (own[i]->width && !plan->context->gpu))
            *own[i] = (lf_stored){lf_plan_table(s, plan, parts[i]), .size = own[i]->size};
    if (!text->bytes)
        text->bytes = lf_plan_table(s, plan, parts[LF_PART_BYTES]);
}
