/* Moves work from the rows of a dictionary or run-end column onto its values. */
#pragma once

#include "array/array.h"

/* The fixed-width `array`, with each part that depends on one such column and on constants alone
 * computed once for each value, where that is less work. Checks stay with the rows, since a value
 * that no row refers to must raise nothing. `kept`, which may be NULL, is left as it is. */
lf_array *lf_push_down(lf_scope *s, lf_array *array, lf_node *kept);
