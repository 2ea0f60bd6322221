/* Folded stacks: one line for each stack, root first, with its number at the end. */
#pragma once

#include <stdio.h>

#include "profile/flame.h"

void folded_write(FILE *out, const struct flame *flame);
