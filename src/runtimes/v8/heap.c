#include "runtimes/v8/heap.h"

#define MAX_STRING_UNITS 4096
#define MAX_STRING_PARTS 64

enum string_form {
	FORM_SEQUENTIAL = 0,
	FORM_CONS = 1,
	FORM_EXTERNAL = 2,
	FORM_SLICED = 3,
	FORM_THIN = 5,
};

/* A cons string's second half, a slice's offset, or the address of external characters. */
#define STRING_SECOND 24

bool v8_read(const struct v8_heap *heap, uint64_t object, uint64_t offset, void *to, size_t bytes)
{
	const struct runtime_host *host = heap->host;
	uint64_t address = object - V8_TAG + offset;

	if (!v8_is_object(object))
		return false;
	return heap->frame ? host->read_function(host, heap->frame, address, to, bytes)
			   : host->read(host, address, to, bytes);
}

uint64_t v8_word(const struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	uint64_t word;

	return v8_read(heap, object, offset, &word, sizeof(word)) ? word : 0;
}

uint32_t v8_type(const struct v8_heap *heap, uint64_t object)
{
	uint16_t type;

	return v8_read(heap, v8_word(heap, object, 0), V8_MAP_TYPE, &type, sizeof(type))
		       ? type
		       : V8_NO_TYPE;
}

static uint32_t length_of(const struct v8_heap *heap, uint64_t string)
{
	uint32_t length;

	return v8_read(heap, string, V8_STRING_LENGTH, &length, sizeof(length)) ? length
										: UINT32_MAX;
}

/* Some of a string's UTF-16 units, and where they go. */
struct part {
	uint64_t string;
	uint32_t from, count;
	uint16_t *to;
};

static bool read_units(const struct v8_heap *heap, uint32_t type, const struct part *part)
{
	size_t width = type & V8_STRING_ONE_BYTE ? 1 : 2, bytes = part->count * width;
	uint64_t offset = part->from * width;

	if ((type & V8_STRING_FORM) == FORM_SEQUENTIAL) {
		if (!v8_read(heap, part->string, V8_STRING_FIRST + offset, part->to, bytes))
			return false;
	} else if (type & V8_STRING_UNCACHED ||
		   !heap->host->read(heap->host,
				     v8_word(heap, part->string, STRING_SECOND) + offset, part->to,
				     bytes)) {
		return false;
	}
	for (size_t i = part->count; width == 1 && i--;)
		part->to[i] = ((const uint8_t *)part->to)[i];
	return true;
}

static bool flatten(const struct v8_heap *heap, struct part whole)
{
	struct part parts[2 * MAX_STRING_PARTS + 1] = { whole };

	for (size_t done = 0, count = 1; done < count; done++) {
		struct part part = parts[done];

		if (!part.count)
			continue;

		uint32_t type = v8_type(heap, part.string), form = type & V8_STRING_FORM;

		if (done >= MAX_STRING_PARTS || type >= V8_FIRST_NONSTRING_TYPE ||
		    (uint64_t)part.from + part.count > length_of(heap, part.string))
			return false;
		if (form == FORM_SEQUENTIAL || form == FORM_EXTERNAL) {
			if (!read_units(heap, type, &part))
				return false;
			continue;
		}

		struct part *first = &parts[count++];

		*first = part;
		first->string = v8_word(heap, part.string, V8_STRING_FIRST);
		if (form == FORM_SLICED) {
			first->from += v8_small(v8_word(heap, part.string, STRING_SECOND));
		} else if (form == FORM_CONS) {
			uint32_t split = length_of(heap, first->string);

			first->count = MIN(part.count, minus_or_zero(split, part.from));
			parts[count++] =
				(struct part){ v8_word(heap, part.string, STRING_SECOND),
					       minus_or_zero(part.from, split),
					       part.count - first->count, part.to + first->count };
		} else if (form != FORM_THIN) {
			return false;
		}
	}
	return true;
}

static char *to_utf8(const uint16_t *units, size_t count)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	char *text = xmalloc(3 * count + 1), *end = text;

	for (size_t i = 0; i < count; i++) {
		uint32_t point = units[i];

		if (point >> 10 == 0x36 && i + 1 < count && units[i + 1] >> 10 == 0x37)
			point = 0x10000 + ((point & 0x3ff) << 10 | (units[++i] & 0x3ff));

		int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

		*end++ = (char)(leads[more] | point >> 6 * more);
		while (more--)
			*end++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	}
	*end = '\0';
	return text;
}

char *v8_string(const struct v8_heap *heap, uint64_t object)
{
	uint16_t units[MAX_STRING_UNITS] = { 0 };
	uint32_t length = length_of(heap, object);

	if (length > MAX_STRING_UNITS || v8_type(heap, object) >= V8_FIRST_NONSTRING_TYPE ||
	    !flatten(heap, (struct part){ object, 0, length, units }))
		return NULL;
	return to_utf8(units, length);
}

uint64_t v8_shared_of(const struct v8_heap *heap, uint64_t closure)
{
	closure = v8_moved_to(closure, v8_word(heap, closure, 0));
	if (!v8_is_closure(&heap->shape, v8_type(heap, closure)))
		return 0;

	uint64_t shared = v8_word(heap, closure, heap->shape.function_shared);

	return v8_is(heap, shared, V8_TYPE_SHARED) ? shared : 0;
}

uint32_t v8_check_of(const struct v8_heap *heap, uint64_t shared)
{
	const struct v8_description *shape = &heap->shape;
	uint32_t id = 0;

	v8_read(heap, shared, shape->shared_id, &id, sizeof(id));
	return v8_check(
		v8_word(heap, shared, shape->shared_name), id,
		v8_word(heap, v8_word(heap, shared, shape->shared_script), shape->script_id));
}
