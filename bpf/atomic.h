/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* An atomic addition that every kernel loads. */
#pragma once

/*
 * Before 5.18, arm64 refuses every atomic but a plain addition. From clang 20, an addition that is
 * not relaxed fetches the old value, even if nothing uses it. Older ones turn an addition of 0 into
 * another atomic.
 */
#define atomic_add(address, amount)                                                   \
	do {                                                                          \
		__typeof__(*(address)) amount_ = (amount);                            \
		if (amount_)                                                          \
			(void)__atomic_fetch_add(address, amount_, __ATOMIC_RELAXED); \
	} while (0)
