/* Growable arrays. A zeroed one is empty. Growing moves the items. */
#pragma once

#include <string.h>

#include "base/alloc.h"

#define VEC(type)                \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* For a local vector: frees its items, which are the first member, at the end of the scope. */
#define autovec cleanup(cleanup_free)

static inline void *vec_grown(void *items, size_t *capacity, size_t wanted, size_t item_bytes)
{
	if (items && wanted <= *capacity)
		return items;
	*capacity = MAX(wanted, MAX(*capacity * 2, 4));
	return xreallocarray(items, *capacity, item_bytes);
}

#define vec_reserve(vec, wanted) \
	((vec)->items = vec_grown((vec)->items, &(vec)->capacity, (wanted), sizeof(*(vec)->items)))

/* Appends a value, and yields a pointer to the copy. */
#define vec_push(vec, ...)                                         \
	({                                                         \
		__typeof__(*(vec)->items) pushed_ = (__VA_ARGS__); \
		vec_reserve(vec, (vec)->count + 1);                \
		(vec)->items[(vec)->count++] = pushed_;            \
		&(vec)->items[(vec)->count - 1];                   \
	})

/* Yields a pointer to an item, first growing the vector with zeroed items to reach it. */
#define vec_at(vec, index)                                                        \
	({                                                                        \
		size_t at_ = (index);                                             \
		if (at_ >= (vec)->count) {                                        \
			vec_reserve(vec, at_ + 1);                                \
			memset((vec)->items + (vec)->count, 0,                    \
			       (at_ + 1 - (vec)->count) * sizeof(*(vec)->items)); \
			(vec)->count = at_ + 1;                                   \
		}                                                                 \
		&(vec)->items[at_];                                               \
	})

/* Declares `item` as a pointer to each item in turn. */
#define vec_each(item, vec)                                  \
	for (__typeof__(&*(vec)->items) item = (vec)->items; \
	     (vec)->count && item < (vec)->items + (vec)->count; item++)

#define vec_sort(vec, compare)                                                             \
	do {                                                                               \
		if ((vec)->count > 1)                                                      \
			qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare); \
	} while (0)

#define vec_free(vec)                           \
	do {                                    \
		free((vec)->items);             \
		memset(vec, 0, sizeof(*(vec))); \
	} while (0)
