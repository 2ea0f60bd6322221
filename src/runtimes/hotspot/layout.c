#include "runtimes/hotspot/layout.h"

#include <stdio.h>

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

static const struct {
	const char *type, *field;
	uint8_t bytes;
} wanted[HOTSPOT_FIELD_COUNT] = {
	[HOTSPOT_HEAPS] = { "CodeCache", "_heaps", 8 },
	[HOTSPOT_ARRAY_LENGTH] = { "GrowableArrayBase", "_len", 4 },
	[HOTSPOT_ARRAY_DATA] = { "GrowableArray<int>", "_data", 8 },
	[HOTSPOT_HEAP_MEMORY] = { "CodeHeap", "_memory", 0 },
	[HOTSPOT_HEAP_MAP] = { "CodeHeap", "_segmap", 0 },
	[HOTSPOT_HEAP_SHIFT] = { "CodeHeap", "_log2_segment_size", 4 },
	[HOTSPOT_SPACE_LOW] = { "VirtualSpace", "_low", 8 },
	[HOTSPOT_SPACE_HIGH] = { "VirtualSpace", "_high", 8 },
	[HOTSPOT_BLOCK_USED] = { "HeapBlock::Header", "_used", 1 },
	[HOTSPOT_BLOB_NAME] = { "CodeBlob", "_name", 8 },
	[HOTSPOT_BLOB_FRAME_WORDS] = { "CodeBlob", "_frame_size", 4 },
	[HOTSPOT_BLOB_FRAME_COMPLETE] = { "CodeBlob", "_frame_complete_offset", 4 },
	[HOTSPOT_BLOB_CODE_ADDRESS] = { "CodeBlob", "_code_begin", 8 },
	[HOTSPOT_BLOB_CODE_OFFSET] = { "CodeBlob", "_code_offset", 4 },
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
		/* GrowableArrayBase's name until Java 15. */
		if (!strcmp(type, "GenericGrowableArray"))
			snprintf(type, sizeof(type), "%s", wanted[HOTSPOT_ARRAY_LENGTH].type);
		for (int id = 0; id < HOTSPOT_FIELD_COUNT; id++) {
			struct hotspot_field *found = &layout->fields[id];

			if (strcmp(type, wanted[id].type) || strcmp(field, wanted[id].field))
				continue;
			found->found = true;
			found->bytes = wanted[id].bytes;
			found->offset = word_at(
				host, entry + (id == HOTSPOT_HEAPS ? address_at : offset_at));
			if (text_at(host, entry + declared_at, declared) &&
			    (strstr(declared, "int16_t") || !strcmp(declared, "u2")))
				found->bytes = 2;
		}
	}
}

static uint64_t find_type_bytes(const struct exports *exports, const char *name)
{
	uint64_t entry = exported(exports, "Types");
	uint64_t stride = exported(exports, "TypeEntryArrayStride");
	uint64_t name_at = exported(exports, "TypeEntryTypeNameOffset");
	char type[NAME_BYTES];

	for (int n = 0; n < MAX_ENTRIES && text_at(exports->host, entry + name_at, type);
	     n++, entry += stride) {
		if (!strcmp(type, name))
			return word_at(exports->host,
				       entry + exported(exports, "TypeEntrySizeOffset"));
	}
	return 0;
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
	for (int id = 0; id < HOTSPOT_BLOB_CODE_ADDRESS; id++) {
		if (!layout->fields[id].found)
			return false;
	}
	layout->block_header_bytes = find_type_bytes(&exports, "HeapBlock");
	return layout->block_header_bytes && (layout->fields[HOTSPOT_BLOB_CODE_ADDRESS].found ||
					      layout->fields[HOTSPOT_BLOB_CODE_OFFSET].found);
}
