/* The user registers that a perf sample carries. */
#pragma once

#include "bpf/regs.h"

#ifdef OFFCPU_X86

/* ax bx cx dx si di bp sp ip, then r8-r15. Asking for a segment register is an error. */
#define SAMPLE_REGS_MASK 0xff01ffULL

/* The DWARF number of the nth register in a sample. */
static inline int sample_reg_number(int nth)
{
	static const int first[] = { 0, 3, 2, 1, 4, 5, USER_REG_FP, USER_REG_SP, USER_REG_PC };

	return nth < 9 ? first[nth] : nth - 1;
}

#else

#define SAMPLE_REGS_MASK USER_REGS_ALL

static inline int sample_reg_number(int nth)
{
	return nth;
}

#endif
