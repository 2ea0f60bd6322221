/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Has the kernel name an address. User space runs this program, which is attached to nothing. */
#pragma once

#include "bpf/maps.h"

#include "bpf/address.h"

SEC("syscall")
int name_address(struct address_query *query)
{
	static const char format[] = "%pS";
	/* Older kernels let no helper touch the context. */
	struct address_query copy = { .address = query->address };

	bpf_snprintf(copy.text, sizeof(copy.text), format, &copy.address, sizeof(copy.address));
	*query = copy;
	return 0;
}
