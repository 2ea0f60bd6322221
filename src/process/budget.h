/*
 * The one budget for all modules together: descriptors, and bytes of memory and temporary disk.
 * Any thread may charge and refund bytes. Descriptors are pinned by the unwinding thread alone.
 */
#pragma once

#include <stdatomic.h>

#include "elf/file.h"

#define BUDGET_BYTES (2 * GIB)

struct budget {
	uint64_t max_bytes;
	_Atomic uint64_t bytes;
	atomic_bool warned_of_bytes;

	size_t max_descriptors;
	atomic_size_t pinned; /* descriptors that could not be opened again */
	bool warned_of_descriptors;
};

/* These warn the first time that they refuse something that will be missed. */
bool budget_charge(struct budget *budget, uint64_t bytes, enum file_need need);
bool budget_pin(struct budget *budget, enum file_need need);
void budget_refund(struct budget *budget, uint64_t bytes);
void budget_unpin(struct budget *budget);

/* How much may be spent on modules that no process maps, in case they are run again. */
uint64_t budget_idle_bytes(const struct budget *budget);
