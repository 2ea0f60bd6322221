/* Finds, among the waits for locks that never ended, the cycles and the threads that are stuck. */
#pragma once

#include "analysis/ledger.h"

void deadlocks_find(const struct ledger *ledger, struct findings *findings);
