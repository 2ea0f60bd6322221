/* The functions of the kernel, of libraries and of runtimes whose meaning offcpu knows. */
#pragma once

#include "recording/model.h"

#define PLAIN_NAME_BYTES 256

/*
 * A name without spaces, template arguments or Rust's brackets, and cut to fit:
 * "<a::B<T> as C>::f::<U>" is "a::B::f".
 */
void known_names_plain(const char *name, char plain[PLAIN_NAME_BYTES]);

/* The bits of enum trait that a function, or any code in a file, gives to the stacks under it. */
uint32_t known_names_traits(enum frame_kind kind, const char *function);
uint32_t known_names_file_traits(const char *file_name);

/* Of a stack's kernel functions, the most urgent gives the reason. 0 is for those that give none.
 */
uint32_t known_names_urgency(const char *function);
unsigned int known_names_reason(uint32_t urgency);
