/* Decodes columns of a Vortex file, on the GPU if there is one, and hands them over as Arrow.
 *
 *     cc read_file.c $(pkg-config --cflags --libs lanefold) -o read_file
 *     ./read_file data/flights.vortex dep_delay distance
 */
#include <inttypes.h>
#include <lanefold.h>
#include <stdio.h>

static void show(const struct ArrowSchema *schema, const struct ArrowDeviceArray *table)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        printf("%s: %" PRId64 " rows of Arrow format \"%s\" in %s memory\n",
               schema->children[i]->name, table->array.children[i]->length,
               schema->children[i]->format,
               table->device_type == ARROW_DEVICE_CUDA ? "GPU" : "host");
}

int main(int argc, char **argv)
{
    lf_scan_options options = {.size = sizeof options};
    lf_context *context = NULL;
    lf_file *file = NULL;
    lf_array *decoded = NULL;
    struct ArrowSchema schema;
    struct ArrowDeviceArray table;
    lf_error err;
    bool failed;

    if (argc < 2) {
        fprintf(stderr, "usage: %s FILE [COLUMN...]\n", argv[0]);
        return 2;
    }
    if (argc > 2) {
        options.columns = (const char *const *)argv + 2;
        options.column_count = (size_t)argc - 2;
    }

    failed = lf_file_open(argv[1], &file, &err) || lf_context_create(NULL, &context, &err) ||
             lf_file_read(context, file, &options, &decoded, &err) ||
             lf_export_arrow(decoded, &schema, &table, &err);

    /* The Arrow structs keep alive what they need. */
    lf_array_release(decoded);
    lf_file_release(file);
    lf_context_release(context);
    if (failed) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    show(&schema, &table);
    table.array.release(&table.array);
    schema.release(&schema);
    return 0;
}
