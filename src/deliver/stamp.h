/* The part of a file's name that tells when its period began: "20260131T235959.000Z". */
#pragma once

#include "base/common.h"

#define STAMP_LENGTH 20
#define STAMP_BYTES 32

/* Stamps sort as text in the order of their times. */
void stamp_make(char stamp[STAMP_BYTES], uint64_t unix_ns);
bool stamp_starts(const char *text);
