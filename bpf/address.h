/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A question about one of the kernel's addresses, and the kernel's answer. */
#pragma once

#include "bpf/regs.h"

struct address_query {
	__u64 address;
	char text[192]; /* "NAME+0xOFFSET/0xSIZE", then perhaps " [MODULE]"; cut if it is longer */
};
