/* libFuzzer on expressions, conditions and queries, over a file with a column of each kind. */
#include "../damage.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static lf_context *context;
    static lf_array *table;
    static lf_file *file;
    char *text = strndup((const char *)data, size);
    lf_scan_options options = {sizeof options, .rows = &(lf_range){90, 130}};
    lf_array *results[4] = {0};

    if (!context && (!(context = open_wary_context("cpu")) || lf_file_open(FIXTURE, &file, NULL) ||
                     lf_file_load(context, file, &options, &table, NULL)))
        abort();
    options.where = text;
    options.prune_only = true;
    if (lf_array_eval(text, table, &results[0], NULL) != LF_OK)
        (void)!lf_query(context, table, text, NULL, NULL, &results[1], NULL);
    else if (lf_decode(context, results[0], NULL, &results[2], NULL) == LF_OK)
        (void)!lf_file_load(context, file, &options, &results[3], NULL);
    for (size_t i = 0; i < 4; i++)
        lf_array_release(results[i]);
    free(text);
    return 0;
}
