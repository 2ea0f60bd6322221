/* Folded stacks: one line for each stack, root first, with its number at the end. */
#pragma once

#include <stdio.h>

#include "profile/flame.h"

void folded_write(FILE *out, const struct flame *flame);

/* `stack` is the node's line without its number. It ends in a NUL, and holds until the return. */
typedef void folded_visitor(void *context, uint32_t node, const char *stack, size_t bytes);

/* Visits every node that has weight of its own, in the order of the lines. */
void folded_walk(const struct flame *flame, folded_visitor *visit, void *context);
