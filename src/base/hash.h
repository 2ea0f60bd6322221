/* uthash, for tables whose entries come and go. See intern.h for those that only grow. */
#pragma once

#include "base/alloc.h"

#define uthash_fatal(message) alloc_failed()
#include <uthash.h>

/* Each item in a bucket is a cache miss, and by default a table grows only once one holds ten. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 4U

/* Declares `item` as each entry in turn. The body may delete and free it. */
#define hash_each(item, head)                                                                     \
	for (__typeof__(&*(head)) item = (head), item##_next = item ? item->hh.next : NULL; item; \
	     item = item##_next, item##_next = item ? item->hh.next : NULL)
