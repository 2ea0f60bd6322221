#include "runtimes/go/layout.h"

#include "base/cursor.h"
#include "elf/go_table.h"

#define MAX_CODE_BYTES 4096
#define MAX_FIELDS 128
#define MAX_NAME_BYTES 32
#define KIND_MASK 0x1f
#define KIND_STRUCT 25

typedef VEC(uint64_t) address_list;

/* The descriptor of a struct, which reflection relies on, so stripping leaves it. */
struct struct_type {
	uint64_t bytes;
	uint8_t unused[15];
	uint8_t kind;
	uint64_t also_unused[4];
	struct go_slice fields;
};

struct struct_field {
	uint64_t name; /* points to a byte of flags, a length and the text */
	uint64_t type;
	uint64_t offset;
};

struct go_string {
	uint64_t text, bytes;
};

void go_clues_find(struct go_code clues[CLUE_COUNT], const struct loaded_file *loaded)
{
	static const char *const names[CLUE_COUNT] = {
		[CLUE_LIST] = "runtime.allgadd",
		[CLUE_TYPE] = "runtime.malg",
		[CLUE_REASONS] = "runtime.waitReason.String",
		[CLUE_REASONS_TOO] = "runtime.goroutineheader",
	};
	autoclose int fd = loaded->file->borrow(loaded->file);
	struct go_table *table = fd < 0 ? NULL : go_table_load(loaded->image, fd);

	for (int i = 0; i < CLUE_COUNT; i++) {
		clues[i] = (struct go_code){ 0 };
		if (table && go_table_find(table, names[i], &clues[i].start, &clues[i].bytes))
			clues[i].start += loaded->bias;
	}
	go_table_free(table);
}

#ifdef OFFCPU_X86
/* An operand relative to the pc is a ModRM byte of the form 00xxx101, and a displacement. */
static void add_references(address_list *found, struct cursor code, uint64_t pc)
{
	for (; code.left > sizeof(int32_t); pc++) {
		if ((cursor_u8(&code) & 0xc7) != 0x05)
			continue;

		struct cursor operand = code;

		vec_push(found, pc + 1 + sizeof(int32_t) + (int32_t)cursor_u32(&operand));
	}
}
#else
/* ADRP gives a page, and the ADD, LDR or STR that follows gives the offset in it. */
static void add_references(address_list *found, struct cursor code, uint64_t pc)
{
	for (; code.left >= 2 * sizeof(uint32_t); pc += sizeof(uint32_t)) {
		uint32_t first = cursor_u32(&code);
		struct cursor rest = code;
		uint32_t second = cursor_u32(&rest);
		uint64_t pages = (first >> 5 & 0x7ffff) << 2 | (first >> 29 & 3);
		uint64_t page = (pc & ~0xfffULL) + (((pages ^ 0x100000) - 0x100000) << 12);
		uint64_t offset = second >> 10 & 0xfff;

		if ((first & 0x9f000000) != 0x90000000)
			continue;
		if ((second & 0xffc00000) == 0x91000000)
			vec_push(found, page + offset);
		else if ((second & 0xff800000) == 0xf9000000)
			vec_push(found, page + 8 * offset);
	}
}
#endif

/* Some are not references at all, so what they point to must be checked. */
static address_list references_in(const struct go_code *function, const struct runtime_host *host)
{
	size_t bytes = MIN(function->bytes, MAX_CODE_BYTES);
	uint8_t code[MAX_CODE_BYTES];
	address_list found = { 0 };

	if (bytes && host->read(host, function->start, code, bytes))
		add_references(&found, cursor_over(code, bytes), function->start);
	return found;
}

/* Replaces `field`, whose type must be a struct, with its member of this name. */
static bool enter_field(struct struct_field *field, const char *name,
			const struct runtime_host *host)
{
	struct struct_field members[MAX_FIELDS];
	size_t length = strlen(name);
	struct struct_type type;

	if (!host->read(host, field->type, &type, sizeof(type)) ||
	    (type.kind & KIND_MASK) != KIND_STRUCT || type.fields.count > MAX_FIELDS ||
	    !host->read(host, type.fields.items, members, type.fields.count * sizeof(*members)))
		return false;
	for (size_t i = 0; i < type.fields.count; i++) {
		uint8_t text[2 + MAX_NAME_BYTES];

		if (!host->read(host, members[i].name, text, 2 + length) || text[1] != length ||
		    memcmp(text + 2, name, length) != 0)
			continue;
		field->type = members[i].type;
		field->offset += members[i].offset;
		return members[i].offset < type.bytes;
	}
	return false;
}

static bool read_g_type(struct go_layout *layout, uint64_t address, const struct runtime_host *host)
{
	static const char *const paths[G_FIELD_COUNT][2] = {
		[G_STACK_LOW] = { "stack", "lo" },
		[G_STACK_HIGH] = { "stack", "hi" },
		[G_SP] = { "sched", "sp" },
		[G_PC] = { "sched", "pc" },
		[G_LINK] = { "sched", "lr" },
		[G_FRAME_POINTER] = { "sched", "bp" },
		[G_SYSCALL_SP] = { "syscallsp" },
		[G_SYSCALL_PC] = { "syscallpc" },
		[G_THREAD] = { "m" },
		[G_STATUS] = { "atomicstatus" },
		[G_ID] = { "goid" },
		[G_REASON] = { "waitreason" },
		[G_RUNS] = { "trackingSeq" },
		[G_CREATOR] = { "gopc" },
		[G_START] = { "startpc" },
	};
	uint64_t bytes;

	if (!host->read(host, address, &bytes, sizeof(bytes)) || bytes > GO_MAX_G_BYTES - 8)
		return false;
	for (int i = 0; i < G_FIELD_COUNT; i++) {
		struct struct_field field = { .type = address };

		if (!enter_field(&field, paths[i][0], host) ||
		    (paths[i][1] && !enter_field(&field, paths[i][1], host)) ||
		    field.offset >= bytes)
			return false;
		layout->at[i] = (uint32_t)field.offset;
	}
	layout->g_bytes = (uint32_t)bytes;
	return true;
}

static bool find_g_type(struct go_layout *layout, const struct go_code *function,
			const struct runtime_host *host)
{
	autovec address_list references = references_in(function, host);

	vec_each(address, &references)
		if (read_g_type(layout, *address, host))
			return true;
	return false;
}

/* The table's length is not known. What follows it may be read too, and no goroutine uses it. */
static bool read_reasons(struct go_layout *layout, uint64_t address,
			 const struct runtime_host *host)
{
	bool is_the_table = false;

	memset(layout->reasons, 0, sizeof(layout->reasons));
	for (size_t i = 0; i < GO_MAX_REASONS; i++) {
		char text[TASK_REASON_BYTES] = { 0 };
		struct go_string string;

		/* The first alone is empty. */
		if (!host->read(host, address + i * sizeof(string), &string, sizeof(string)) ||
		    !i != !string.bytes ||
		    (i &&
		     !host->read(host, string.text, text, MIN(string.bytes, sizeof(text) - 1))))
			break;
		memcpy(layout->reasons[i], text, strlen(text));
		is_the_table |= !strcmp(text, "chan receive");
	}
	return is_the_table;
}

static bool find_reasons(struct go_layout *layout, const struct go_code *function,
			 const struct runtime_host *host)
{
	autovec address_list references = references_in(function, host);

	vec_each(address, &references)
		if (read_reasons(layout, *address, host))
			return true;
	return false;
}

bool go_list_read(struct go_slice *list, uint64_t address, const struct runtime_host *host)
{
	return host->read(host, address, list, sizeof(*list)) && list->count &&
	       list->count <= list->capacity && list->capacity <= GO_MAX_GOROUTINES;
}

/* Appending to a slice stores its address and its length, which lie side by side. */
static bool find_list(struct go_layout *layout, const struct go_code *function,
		      const struct runtime_host *host)
{
	autovec address_list references = references_in(function, host);

	vec_each(address, &references) {
		uint8_t g[GO_MAX_G_BYTES];
		bool has_length = false;
		struct go_slice list;
		uint64_t first;

		vec_each(other, &references)
			has_length |= *other == *address + offsetof(struct go_slice, count);
		layout->list = *address;
		if (has_length && go_list_read(&list, *address, host) &&
		    host->read(host, list.items, &first, sizeof(first)) &&
		    host->read(host, first, g, layout->g_bytes))
			return true;
	}
	return false;
}

bool go_layout_read(struct go_layout *layout, const struct go_code clues[CLUE_COUNT],
		    const struct runtime_host *host)
{
	return find_g_type(layout, &clues[CLUE_TYPE], host) &&
	       find_list(layout, &clues[CLUE_LIST], host) &&
	       (find_reasons(layout, &clues[CLUE_REASONS], host) ||
		find_reasons(layout, &clues[CLUE_REASONS_TOO], host));
}
