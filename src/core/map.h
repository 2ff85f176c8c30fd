/* A hash map from a pair of words to a word, for memoising walks over shared trees. Starts
 * zeroed. */
#pragma once

#include "core/scope.h"

typedef struct lf_map {
    struct lf_map_slot *slots;
    size_t count, capacity;
    uint64_t era; /* slots of earlier eras are empty */
} lf_map;

typedef union lf_map_value {
    void *pointer;
    uint64_t number;
} lf_map_value;

/* The value of the key, inserted as zero if new. Valid until the next insertion. */
lf_map_value *lf_map_at(lf_scope *s, lf_map *map, const void *key, uint64_t subkey);

/* Takes constant time. */
void lf_map_clear(lf_map *map);
void lf_map_free(lf_map *map);
