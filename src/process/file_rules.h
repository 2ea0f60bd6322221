/* One ELF file's unwind rules, each worked out the first time that its place is met. */
#pragma once

#include "base/intern.h"
#include "elf/cfi.h"
#include "elf/file.h"
#include "runtimes/runtimes.h"

struct file_rules {
	struct file *file; /* the owner sets these two, and zeroes the rest; NULL if unreadable */
	const struct image *image;
	struct rule_slot {
		uint64_t key;	 /* 0 while empty */
		uint64_t offset; /* in the bytes of `distinct` */
	} * slots;
	size_t slot_count; /* a power of two */
	size_t used;
	struct intern distinct;
	struct intern expressions; /* arrays of struct operation */
	struct intern questions;   /* about callers */
	VEC(uint8_t) answers;	   /* an enum caller_proof for each */
	size_t decoding_debt;	   /* instructions decoded beyond each place's allowance */
	struct cfi tables[CFI_KIND_COUNT];
	bool loaded[CFI_KIND_COUNT];
	struct runtimes runtimes; /* those that the file was built with */
	bool detected;
	bool knows_jit_code, holds_jit_code;
};

/* The rule at a pc, or for the call before a return address. It holds until the next call. */
const struct rule *file_rules_find(struct file_rules *rules, uint64_t address, bool is_caller);
/* Judges the return address, in `callers`, that the inferred rule at `address` led to. */
enum caller_proof file_rules_check_caller(struct file_rules *rules, uint64_t address,
					  bool is_caller, struct file_rules *callers,
					  uint64_t return_address);
void file_rules_free(struct file_rules *rules);
