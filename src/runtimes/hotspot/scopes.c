#include "runtimes/hotspot/scopes.h"

#define MAX_POINTS (1U << 20)

struct tables {
	struct vm *vm;
	uint64_t method;
	uint64_t points; /* sorted by pc, with a sentinel at each end */
	uint64_t point_count;
	uint64_t scopes;
	uint64_t metadata;
};

/* Java 23 moved the points and scopes out of the code cache, and Java 25 the metadata. */
static struct tables find_tables(struct vm *vm, uint64_t at)
{
	struct tables tables = { .vm = vm,
				 .method = vm_member(vm, at, HOTSPOT_CODE_METHOD),
				 .scopes = vm_member(vm, at, HOTSPOT_CODE_SCOPES),
				 .metadata = at + vm_member(vm, at, HOTSPOT_CODE_METADATA) };
	uint64_t start = vm_member(vm, at, HOTSPOT_CODE_POINTS), base = at;
	uint64_t end = vm_member(vm, at, HOTSPOT_CODE_DEPENDENCIES);

	if (vm_has(vm, HOTSPOT_CODE_IMMUTABLE)) {
		base = vm_member(vm, at, HOTSPOT_CODE_IMMUTABLE);
		end = tables.scopes;
		tables.scopes += base;
		tables.metadata += vm_member(vm, at, HOTSPOT_BLOB_DATA_OFFSET);
	}
	if (vm_has(vm, HOTSPOT_BLOB_MUTABLE))
		tables.metadata = vm_member(vm, at, HOTSPOT_BLOB_MUTABLE) +
				  vm_member(vm, at, HOTSPOT_BLOB_RELOCATION_BYTES);
	tables.points = base + start;
	tables.point_count = (end - start) / MAX(vm->layout.type_bytes[HOTSPOT_TYPE_POINT], 1);
	if (tables.point_count > MAX_POINTS)
		tables.point_count = 0;
	return tables;
}

static int64_t point_member(const struct tables *tables, uint64_t point, enum hotspot_field_id id)
{
	uint64_t bytes = tables->vm->layout.type_bytes[HOTSPOT_TYPE_POINT];

	if (point >= tables->point_count)
		return 0;
	return (int64_t)vm_member(tables->vm, tables->points + point * bytes, id);
}

static uint64_t first_point_from(const struct tables *tables, int64_t offset)
{
	uint64_t low = 0, high = tables->point_count;

	while (low < high) {
		uint64_t middle = (low + high) / 2;

		if (point_member(tables, middle, HOTSPOT_POINT_PC) < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Each scope names its caller's, which was written before it. Past the limit, the inmost go. */
static bool read_point(const struct tables *tables, uint64_t point, struct scopes *scopes)
{
	uint32_t offset = (uint32_t)point_member(tables, point, HOTSPOT_POINT_SCOPE);
	struct scope inmost_first[4 * SCOPES_MAX];
	size_t count = 0;

	while (offset) {
		struct vm_stream stream = { tables->vm, tables->scopes + offset, false };
		uint32_t caller = vm_stream_number(&stream);
		uint64_t method = vm_stream_number(&stream);
		uint32_t index_plus_one = vm_stream_number(&stream);

		if (stream.failed || !method || caller >= offset ||
		    count == ARRAY_SIZE(inmost_first))
			return false;
		/* An index of -1 is the entry of a synchronized method. */
		inmost_first[count++] =
			(struct scope){ vm_word(tables->vm, tables->metadata + 8 * (method - 1)),
					MAX(index_plus_one, 1) - 1 };
		offset = caller;
	}
	if (!count || inmost_first[count - 1].method != tables->method)
		return false;
	for (scopes->count = 0; count && scopes->count < SCOPES_MAX;)
		scopes->all[scopes->count++] = inmost_first[--count];
	return true;
}

/* Running code is mostly between two points. Only what both say is taken to hold there. */
static bool read_between(const struct tables *tables, uint64_t next, struct scopes *scopes)
{
	struct scopes before;
	size_t count = 0;

	if (!read_point(tables, next - 1, &before) || !read_point(tables, next, scopes))
		return false;
	while (count < MIN(before.count, scopes->count) &&
	       before.all[count].method == scopes->all[count].method) {
		struct scope *scope = &scopes->all[count];

		if (scope->index != before.all[count++].index) {
			scope->index = SCOPE_NO_INDEX;
			break;
		}
	}
	scopes->count = count;
	return true;
}

bool scopes_read(struct vm *vm, const struct blob *blob, uint64_t pc, bool is_caller,
		 struct scopes *scopes)
{
	struct tables tables = find_tables(vm, blob->address);
	int64_t offset = (int64_t)(pc - blob->code);

	if (blob->kind == BLOB_COMPILED) {
		uint64_t point = first_point_from(&tables, offset);

		if (point_member(&tables, point, HOTSPOT_POINT_PC) == offset &&
		    read_point(&tables, point, scopes))
			return true;
		if (is_caller)
			return false;
		if (read_between(&tables, point, scopes))
			return true;
	}
	scopes->count = 1;
	scopes->all[0] = (struct scope){ tables.method, SCOPE_NO_INDEX };
	return true;
}

int32_t scopes_saved_pc_offset(struct vm *vm, const struct blob *blob, uint64_t pc)
{
	uint64_t at = blob->address;
	uint64_t handler = vm_has(vm, HOTSPOT_CODE_IMMUTABLE) ? pc - at : pc;

	if (blob->kind != BLOB_COMPILED ||
	    (handler != vm_member(vm, at, HOTSPOT_CODE_DEOPT) &&
	     handler != vm_member(vm, at, HOTSPOT_CODE_HANDLE_DEOPT)))
		return -1;
	return (int32_t)vm_member(vm, at, HOTSPOT_CODE_SAVED_PC);
}
