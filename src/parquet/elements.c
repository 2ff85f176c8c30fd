/* The footer's flat list of schema elements. */
#include "parquet/schema.h"

enum { TYPE = 1, LENGTH, REPETITION, NAME, CHILDREN, CONVERTED, SCALE, PRECISION, LOGICAL = 10 };

static lf_pq_annotation of_converted_type(uint64_t converted)
{
    static const lf_pq_annotation known[] = {{LF_PQ_STRING},
                                             {LF_PQ_MAP},
                                             {LF_PQ_MAP},
                                             {LF_PQ_LIST},
                                             {LF_PQ_ENUM},
                                             {LF_PQ_DECIMAL},
                                             {LF_PQ_DATE},
                                             {LF_PQ_TIME, .unit = LF_MILLIS},
                                             {LF_PQ_TIME, .unit = LF_MICROS},
                                             {LF_PQ_TIMESTAMP, .is_utc = true, LF_MILLIS},
                                             {LF_PQ_TIMESTAMP, .is_utc = true, LF_MICROS},
                                             {LF_PQ_INTEGER, .bits = 8},
                                             {LF_PQ_INTEGER, .bits = 16},
                                             {LF_PQ_INTEGER, .bits = 32},
                                             {LF_PQ_INTEGER, .bits = 64},
                                             {LF_PQ_INTEGER, .bits = 8, .is_signed = true},
                                             {LF_PQ_INTEGER, .bits = 16, .is_signed = true},
                                             {LF_PQ_INTEGER, .bits = 32, .is_signed = true},
                                             {LF_PQ_INTEGER, .bits = 64, .is_signed = true},
                                             {LF_PQ_JSON},
                                             {LF_PQ_BSON},
                                             {LF_PQ_INTERVAL}};

    return converted < LF_COUNT(known) ? known[converted] : (lf_pq_annotation){LF_PQ_OTHER_LOGICAL};
}

/* LF_DAYS stands for a unit that we do not know. */
static lf_unit read_unit(lf_thrift *t, lf_thrift_type type)
{
    static const lf_unit units[] = {LF_DAYS, LF_MILLIS, LF_MICROS, LF_NANOS};
    lf_unit unit = LF_DAYS;

    for (lf_thrift_field f = lf_thrift_struct(t, type); lf_thrift_next(t, &f);) {
        unit = f.id < LF_COUNT(units) ? units[f.id] : LF_DAYS;
        lf_thrift_skip(t, f.type);
    }
    return unit;
}

static void read_parameters(lf_thrift *t, lf_thrift_type type, lf_pq_annotation *is)
{
    const bool is_temporal = is->logical == LF_PQ_TIME || is->logical == LF_PQ_TIMESTAMP;

    for (lf_thrift_field f = lf_thrift_struct(t, type); lf_thrift_next(t, &f);) {
        if (is->logical == LF_PQ_DECIMAL && f.id <= 2)
            *(f.id == 1 ? &is->scale : &is->precision) = lf_thrift_integer(t, f.type);
        else if (is->logical == LF_PQ_INTEGER && f.id == 1)
            is->bits = lf_thrift_integer(t, f.type);
        else if (is->logical == LF_PQ_INTEGER && f.id == 2)
            is->is_signed = lf_thrift_boolean(t, f.type);
        else if (is_temporal && f.id == 1)
            is->is_utc = lf_thrift_boolean(t, f.type);
        else if (is_temporal && f.id == 2)
            is->unit = read_unit(t, f.type);
        else
            lf_thrift_skip(t, f.type);
    }
}

static lf_pq_annotation read_logical_type(lf_thrift *t, lf_thrift_type type)
{
    lf_pq_annotation is = {.unit = LF_DAYS};

    for (lf_thrift_field f = lf_thrift_struct(t, type); lf_thrift_next(t, &f);) {
        is.logical = LF_MIN(f.id, LF_PQ_OTHER_LOGICAL);
        read_parameters(t, f.type, &is);
    }
    return is;
}

static lf_pq_element read_element(lf_scope *s, lf_thrift *t, lf_thrift_type type)
{
    lf_pq_element e = {"", LF_PQ_TYPE_GROUP};
    lf_pq_annotation older = {0};
    int64_t precision = 0, scale = 0;

    for (lf_thrift_field f = lf_thrift_struct(t, type); lf_thrift_next(t, &f);) {
        switch (f.id) {
        case TYPE:
            e.physical = lf_thrift_count(t, f.type, LF_PQ_TYPE_FIXED_LEN_BYTE_ARRAY);
            break;
        case LENGTH:
            e.length = (uint32_t)lf_thrift_integer(t, f.type);
            break;
        case REPETITION:
            e.repetition = (unsigned)lf_thrift_count(t, f.type, LF_PQ_REPEATED);
            break;
        case NAME:
            e.name = lf_blob_text(s, lf_thrift_binary(t, f.type));
            break;
        case CHILDREN:
            e.child_count = lf_thrift_count(t, f.type, INT32_MAX);
            break;
        case CONVERTED:
            older = of_converted_type((uint64_t)lf_thrift_integer(t, f.type));
            break;
        case SCALE:
        case PRECISION:
            *(f.id == SCALE ? &scale : &precision) = lf_thrift_integer(t, f.type);
            break;
        case LOGICAL:
            e.is = read_logical_type(t, f.type);
            break;
        default:
            lf_thrift_skip(t, f.type);
        }
    }
    older.precision = precision;
    older.scale = scale;
    if (older.logical && (!e.is.logical || e.is.logical == LF_PQ_OTHER_LOGICAL))
        e.is = older;
    e.physical = e.child_count ? LF_PQ_TYPE_GROUP : e.physical;
    return e;
}

/* Goes backwards, so that the children of each element are measured before it. */
static bool link(lf_pq_element *all, size_t count)
{
    for (size_t i = count; i--;) {
        lf_pq_element *e = &all[i];

        e->leaf_count = e->physical != LF_PQ_TYPE_GROUP;
        e->next = e + 1;
        for (size_t k = 0; k < e->child_count; k++) {
            if (e->next == all + count)
                return false;
            e->leaf_count += e->next->leaf_count;
            e->next = e->next->next;
        }
    }
    return count && all->next == all + count && all->physical == LF_PQ_TYPE_GROUP;
}

const lf_pq_element *lf_pq_elements_read(lf_scope *s, lf_blob list)
{
    lf_thrift t = lf_thrift_open(list);
    const lf_thrift_list items = lf_thrift_items(&t, LF_THRIFT_LIST);
    const size_t least_bytes = 3; /* for a name, and the end of the struct */
    lf_pq_element *all;

    lf_thrift_expect(&t, items.count <= list.size / least_bytes);
    all = lf_scope_alloc(s, t.state ? 0 : items.count, sizeof *all);
    for (size_t i = 0; lf_ok(s) && !t.state && i < items.count; i++)
        all[i] = read_element(s, &t, items.type);
    if (!lf_require(s, !t.state && link(all, items.count), LF_CORRUPT, "the schema is damaged"))
        return NULL;
    return all;
}
