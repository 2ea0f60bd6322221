/* Finds who held CPython's GIL during the waits for it that no thread was seen to end. */
#pragma once

#include "analysis/ledger.h"

/* Sets `by` in those events of the finished timeline, where the evidence allows. */
void gil_find_holders(struct ledger *ledger);
