/* Decodes one function's entry (FDE) in .eh_frame or .debug_frame, with its common entry (CIE). */
#pragma once

#include "base/cursor.h"

/* The contents of the section. EXCERPT_GAP_BYTES of zeros must follow them. */
struct cfi_section {
	const uint8_t *data;
	size_t bytes;
	uint64_t address;
	bool is_eh_frame;
};

struct cfi_entry {
	uint64_t start; /* of the function's code */
	uint64_t bytes;
	uint64_t code_factor;
	int64_t data_factor;
	uint64_t return_column;
	bool is_signal_frame;
	bool has_plain_addresses; /* 8 bytes, and relative to nothing */
	struct cursor common_instructions;
	struct cursor instructions;
};

/* False unless a function's entry is at `offset`. Sets `next` to the following offset, or to 0. */
bool cfi_entry_read(const struct cfi_section *section, uint64_t offset, struct cfi_entry *entry,
		    uint64_t *next);
/* Whether libdw can run the entry's instructions in little time and memory. */
bool cfi_entry_is_cheap(const struct cfi_entry *entry);
