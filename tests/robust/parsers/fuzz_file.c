/* libFuzzer on whole files. With ARRAYS it changes only the trees and the metadata of arrays, which
 * it would otherwise seldom reach with the rest of a file intact. */
#include "../damage.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static lf_context *context;

    context = context ? context : open_wary_context("cpu");
    exercise_file(context, data, size);
    return 0;
}

#ifdef ARRAYS
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    const lf_range tree = find_array_metadata(data, size, seed);
    const size_t bytes = tree.end - tree.first, skip = bytes ? seed / 7 % bytes : 0;
    const size_t window = bytes - skip < 16 ? bytes - skip : 16;

    if (window)
        LLVMFuzzerMutate(data + tree.first + skip, window, window);
    return size;
}
#endif
