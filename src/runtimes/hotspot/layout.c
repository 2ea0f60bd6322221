#include "runtimes/hotspot/layout.h"

#define MAX_ENTRIES 4096
#define NAME_BYTES 32

struct exports {
	const struct runtime_host *host;
	uint64_t bias;
	Elf64_Sym *symbols;
	size_t count;
	char *names;
	size_t names_bytes;
};

/* A field that was renamed or moved has a row for each place. A declared type overrides `bytes`. */
static const struct wanted_field {
	enum hotspot_field_id id;
	const char *type, *field;
	uint8_t bytes;
} wanted[] = {
	{ HOTSPOT_HEAPS, "CodeCache", "_heaps", 8 },
	{ HOTSPOT_ARRAY_LENGTH, "GrowableArrayBase", "_len", 4 },
	{ HOTSPOT_ARRAY_LENGTH, "GenericGrowableArray", "_len", 4 },
	{ HOTSPOT_ARRAY_DATA, "GrowableArray<int>", "_data", 8 },
	{ HOTSPOT_HEAP_MEMORY, "CodeHeap", "_memory", 0 },
	{ HOTSPOT_HEAP_MAP, "CodeHeap", "_segmap", 0 },
	{ HOTSPOT_HEAP_SHIFT, "CodeHeap", "_log2_segment_size", 4 },
	{ HOTSPOT_SPACE_LOW, "VirtualSpace", "_low", 8 },
	{ HOTSPOT_SPACE_HIGH, "VirtualSpace", "_high", 8 },
	{ HOTSPOT_BLOCK_USED, "HeapBlock::Header", "_used", 1 },
	{ HOTSPOT_BLOB_NAME, "CodeBlob", "_name", 8 },
	{ HOTSPOT_BLOB_FRAME_WORDS, "CodeBlob", "_frame_size", 4 },
	{ HOTSPOT_BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset", 4 },

	{ HOTSPOT_VERSION, "Abstract_VM_Version", "_vm_major_version", 4 },
	{ HOTSPOT_CODE_ID, "nmethod", "_compile_id", 4 },
	{ HOTSPOT_CODE_METHOD, "nmethod", "_method", 8 },
	{ HOTSPOT_CODE_METHOD, "CompiledMethod", "_method", 8 },
	{ HOTSPOT_CODE_SAVED_PC, "nmethod", "_orig_pc_offset", 4 },
	{ HOTSPOT_CODE_POINTS, "nmethod", "_scopes_pcs_offset", 4 },
	{ HOTSPOT_POINT_PC, "PcDesc", "_pc_offset", 4 },
	{ HOTSPOT_POINT_SCOPE, "PcDesc", "_scope_decode_offset", 4 },
	{ HOTSPOT_METHOD_BODY, "Method", "_constMethod", 8 },
	{ HOTSPOT_BODY_POOL, "ConstMethod", "_constants", 8 },
	{ HOTSPOT_BODY_FLAGS, "ConstMethod", "_flags", 2 },
	{ HOTSPOT_BODY_FLAGS, "ConstMethod", "_flags._flags", 4 },
	{ HOTSPOT_BODY_CODE_BYTES, "ConstMethod", "_code_size", 2 },
	{ HOTSPOT_BODY_NAME, "ConstMethod", "_name_index", 2 },
	{ HOTSPOT_POOL_CLASS, "ConstantPool", "_pool_holder", 8 },
	{ HOTSPOT_POOL_CACHE, "ConstantPool", "_cache", 8 },
	{ HOTSPOT_POOL_LENGTH, "ConstantPool", "_length", 4 },
	{ HOTSPOT_CLASS_NAME, "Klass", "_name", 8 },
	{ HOTSPOT_SYMBOL_LENGTH, "Symbol", "_length", 2 },
	{ HOTSPOT_SYMBOL_TEXT, "Symbol", "_body", 0 },

	{ HOTSPOT_BLOB_CODE_ADDRESS, "CodeBlob", "_code_begin", 8 },
	{ HOTSPOT_BLOB_CODE_OFFSET, "CodeBlob", "_code_offset", 4 },
	{ HOTSPOT_BLOB_DATA_OFFSET, "CodeBlob", "_data_offset", 4 },
	{ HOTSPOT_BLOB_MUTABLE, "CodeBlob", "_mutable_data", 8 },
	{ HOTSPOT_BLOB_RELOCATION_BYTES, "CodeBlob", "_relocation_size", 4 },
	{ HOTSPOT_CODE_IMMUTABLE, "nmethod", "_immutable_data", 8 },
	{ HOTSPOT_CODE_METADATA, "nmethod", "_metadata_offset", 4 },
	{ HOTSPOT_CODE_DEPENDENCIES, "nmethod", "_dependencies_offset", 4 },
	{ HOTSPOT_CODE_SCOPES, "CompiledMethod", "_scopes_data_begin", 8 },
	{ HOTSPOT_CODE_SCOPES, "nmethod", "_scopes_data_offset", 4 },
	{ HOTSPOT_CODE_DEOPT, "CompiledMethod", "_deopt_handler_begin", 8 },
	{ HOTSPOT_CODE_DEOPT, "nmethod", "_deopt_handler_offset", 4 },
	{ HOTSPOT_CODE_HANDLE_DEOPT, "CompiledMethod", "_deopt_mh_handler_begin", 8 },
	{ HOTSPOT_CODE_HANDLE_DEOPT, "nmethod", "_deopt_mh_handler_offset", 4 },
	{ HOTSPOT_POOL_SOURCE, "ConstantPool", "_source_file_name_index", 2 },
	{ HOTSPOT_CLASS_SOURCE, "InstanceKlass", "_source_file_name_index", 2 },
	{ HOTSPOT_BLOB_BYTES, "CodeBlob", "_size", 4 },
	{ HOTSPOT_THREAD_LIST, "ThreadsSMRSupport", "_java_thread_list", 8 },
	{ HOTSPOT_THREAD_FIRST, "Threads", "_thread_list", 8 },
	{ HOTSPOT_THREAD_NEXT, "JavaThread", "_next", 8 },
	{ HOTSPOT_THREAD_ANCHOR, "JavaThread", "_anchor", 0 },
	{ HOTSPOT_LIST_LENGTH, "ThreadsList", "_length", 4 },
	{ HOTSPOT_LIST_THREADS, "ThreadsList", "_threads", 8 },
	{ HOTSPOT_ANCHOR_SP, "JavaFrameAnchor", "_last_Java_sp", 8 },
	{ HOTSPOT_ANCHOR_FP, "JavaFrameAnchor", "_last_Java_fp", 8 },
	{ HOTSPOT_ANCHOR_PC, "JavaFrameAnchor", "_last_Java_pc", 8 },
	{ HOTSPOT_COUNTERS, "PerfMemory", "_prologue", 8 },
	{ HOTSPOT_OBJECT_HEAP, "Universe", "_collectedHeap", 8 },
	{ HOTSPOT_OBJECT_HEAP_COLLECTIONS, "CollectedHeap", "_total_collections", 4 },
};

static const char *const wanted_types[HOTSPOT_TYPE_COUNT] = {
	[HOTSPOT_TYPE_BLOCK] = "HeapBlock",
	[HOTSPOT_TYPE_POINT] = "PcDesc",
	[HOTSPOT_TYPE_BODY] = "ConstMethod",
	[HOTSPOT_TYPE_POOL] = "ConstantPool",
};

static void exports_free(struct exports *exports)
{
	free(exports->symbols);
	free(exports->names);
}

static bool exports_load(struct exports *exports, const struct loaded_file *library)
{
	cleanup(sections_free) struct sections sections;
	autoclose int fd = library->file->borrow(library->file);
	const Elf64_Shdr *symbols, *names;

	sections_read(&sections, library->image, fd);
	symbols = sections_find(&sections, ".dynsym");
	names = sections_find(&sections, ".dynstr");
	if (!symbols || !names)
		return false;
	exports->symbols = section_read(symbols, fd);
	exports->count = symbols->sh_size / sizeof(Elf64_Sym);
	exports->names = section_read(names, fd);
	exports->names_bytes = names->sh_size;
	return exports->symbols && exports->names;
}

static uint64_t word_at(const struct runtime_host *host, uint64_t address)
{
	uint64_t word;

	return host->read(host, address, &word, sizeof(word)) ? word : 0;
}

/* The value of the variable gHotSpotVM`name`, or 0. */
static uint64_t exported(const struct exports *exports, const char *name)
{
	autofree char *full = xasprintf("gHotSpotVM%s", name);

	for (size_t i = 0; i < exports->count; i++) {
		const Elf64_Sym *symbol = &exports->symbols[i];

		if (symbol->st_name < exports->names_bytes &&
		    !strcmp(exports->names + symbol->st_name, full))
			return word_at(exports->host, exports->bias + symbol->st_value);
	}
	return 0;
}

/* The start of the string that a member points to. */
static bool text_at(const struct runtime_host *host, uint64_t member, char text[NAME_BYTES])
{
	text[NAME_BYTES - 1] = 0;
	return host->read(host, word_at(host, member), text, NAME_BYTES - 1);
}

static void find_fields(struct hotspot_layout *layout, const struct exports *exports)
{
	uint64_t entry = exported(exports, "Structs");
	uint64_t stride = exported(exports, "StructEntryArrayStride");
	uint64_t type_at = exported(exports, "StructEntryTypeNameOffset");
	uint64_t field_at = exported(exports, "StructEntryFieldNameOffset");
	uint64_t declared_at = exported(exports, "StructEntryTypeStringOffset");
	uint64_t offset_at = exported(exports, "StructEntryOffsetOffset");
	uint64_t address_at = exported(exports, "StructEntryAddressOffset");
	char type[NAME_BYTES], field[NAME_BYTES], declared[NAME_BYTES];
	const struct runtime_host *host = exports->host;

	for (int n = 0; n < MAX_ENTRIES && text_at(host, entry + type_at, type) &&
			text_at(host, entry + field_at, field);
	     n++, entry += stride) {
		for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
			enum hotspot_field_id id = wanted[i].id;
			bool is_static = id == HOTSPOT_HEAPS || id == HOTSPOT_VERSION ||
					 id == HOTSPOT_THREAD_LIST || id == HOTSPOT_THREAD_FIRST ||
					 id == HOTSPOT_COUNTERS || id == HOTSPOT_OBJECT_HEAP;

			if (strcmp(type, wanted[i].type) || strcmp(field, wanted[i].field))
				continue;
			if (!text_at(host, entry + declared_at, declared))
				declared[0] = 0;
			layout->fields[id] = (struct hotspot_field){
				.found = true,
				.bytes = strstr(declared, "int16_t") || !strcmp(declared, "u2")
						 ? 2
						 : wanted[i].bytes,
				.is_signed =
					!strcmp(declared, "int") || !strcmp(declared, "int16_t"),
				.offset =
					word_at(host, entry + (is_static ? address_at : offset_at)),
			};
		}
	}
}

static void find_types(struct hotspot_layout *layout, const struct exports *exports)
{
	uint64_t entry = exported(exports, "Types");
	uint64_t stride = exported(exports, "TypeEntryArrayStride");
	uint64_t name_at = exported(exports, "TypeEntryTypeNameOffset");
	uint64_t size_at = exported(exports, "TypeEntrySizeOffset");
	char type[NAME_BYTES];

	for (int n = 0; n < MAX_ENTRIES && text_at(exports->host, entry + name_at, type);
	     n++, entry += stride) {
		for (int id = 0; id < HOTSPOT_TYPE_COUNT; id++)
			if (!strcmp(type, wanted_types[id]))
				layout->type_bytes[id] = word_at(exports->host, entry + size_at);
	}
}

static bool has_fields(const struct hotspot_layout *layout, int first, int end)
{
	while (first < end && layout->fields[first].found)
		first++;
	return first == end;
}

static void find_extent(struct hotspot_layout *layout, const struct loaded_file *library)
{
	layout->library_start = layout->library_end = library->bias;
	vec_each(segment, &library->image->segments)
		if (segment->p_type == PT_LOAD)
			layout->library_end =
				MAX(layout->library_end,
				    library->bias + segment->p_vaddr + segment->p_memsz);
}

bool hotspot_layout_load(struct hotspot_layout *layout, const struct runtime_host *host)
{
	cleanup(exports_free) struct exports exports = { .host = host };
	struct loaded_file library;

	memset(layout, 0, sizeof(*layout));
	if (!host->find_file(host, "/libjvm.so", &library) || !exports_load(&exports, &library))
		return false;
	exports.bias = library.bias;
	find_fields(layout, &exports);
	find_types(layout, &exports);
	find_extent(layout, &library);
	layout->version = (uint32_t)word_at(host, layout->fields[HOTSPOT_VERSION].offset);
	layout->has_frames = has_fields(layout, 0, HOTSPOT_VERSION) &&
			     layout->type_bytes[HOTSPOT_TYPE_BLOCK] &&
			     (layout->fields[HOTSPOT_BLOB_CODE_ADDRESS].found ||
			      layout->fields[HOTSPOT_BLOB_CODE_OFFSET].found);
	layout->has_names = layout->has_frames && layout->version >= HOTSPOT_OLDEST &&
			    layout->version <= HOTSPOT_NEWEST &&
			    has_fields(layout, HOTSPOT_VERSION, HOTSPOT_BLOB_CODE_ADDRESS);
	/* The version was read last, so the process did not exit halfway through the tables. */
	return layout->version;
}
