/* Turns symbols into the names that their authors wrote. */
#pragma once

#include "base/alloc.h"

/* Whether it has the form of a C++ or Rust symbol. */
bool demangle_applies(const char *symbol);

/*
 * Without mangling, parameters, Rust's hash or suffixes such as ".isra.0". A symbol that is
 * malformed, or too costly to decode, stays mangled. The caller frees the result.
 */
char *demangle_symbol(const char *symbol);
