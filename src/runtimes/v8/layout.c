#include "runtimes/v8/layout.h"

#include "base/io.h"
#include "base/text.h"
#include "elf/exports.h"

#define PREFIX "v8dbg_"
#define MAX_CONSTANT 4096

/* A field's symbol ends in its type, which changes between versions, so these are prefixes. */
static const struct {
	const char *prefix;
	uint16_t otherwise; /* in the versions that do not export it; 0 if it is required */
} constants[V8_CONSTANT_COUNT] = {
	[V8_TYPE_FUNCTION] = { "type_JSFunction__", 0 },
	[V8_TYPE_SHARED] = { "type_SharedFunctionInfo__", 0 },
	[V8_TYPE_SCOPE] = { "type_ScopeInfo__", 0 },
	[V8_TYPE_SCRIPT] = { "type_Script__", 0 },
	[V8_TYPE_CODE] = { "type_Code__", 0 },
	[V8_FUNCTION_SHARED] = { "class_JSFunction__shared__", 0 },
	[V8_SHARED_NAME] = { "class_SharedFunctionInfo__name_or_scope_info__", 0 },
	[V8_SHARED_SCRIPT] = { "class_SharedFunctionInfo__script", 0 },
	[V8_SHARED_FLAGS] = { "class_SharedFunctionInfo__flags__", 0 },
	[V8_SCRIPT_NAME] = { "class_Script__name__", 0 },
	[V8_SCRIPT_LINE_ENDS] = { "class_Script__line_ends__", 0 },
	[V8_CODE_DEOPTIMIZATION] = { "class_Code__deoptimization_data__", 8 },
	[V8_SCOPE_LOCAL_COUNT] = { "scopeinfo_idx_ncontextlocals", 0 },
	[V8_SCOPE_LOCALS] = { "scopeinfo_idx_first_vars", 0 },
	[V8_DEOPTIMIZATION_LITERALS] = { "DeoptimizationDataLiteralArrayIndex", 2 },
	[V8_DEOPTIMIZATION_INLININGS] = { "DeoptimizationDataInliningPositionsIndex", 7 },
};

struct source {
	const struct image *image;
	struct exports exports;
	int fd;
};

/* 0 if there is no such int, or it is out of range. */
static uint16_t read_int(const struct source *source, uint64_t address)
{
	const Elf64_Phdr *segment = address ? image_segment_at(source->image, address) : NULL;
	uint32_t value;

	if (!segment || address - segment->p_vaddr >= segment->p_filesz ||
	    !io_read_at(source->fd, &value, sizeof(value),
			address - segment->p_vaddr + segment->p_offset))
		return 0;
	return value < MAX_CONSTANT ? value : 0;
}

static uint16_t read_named(const struct source *source, const char *name)
{
	return read_int(source, exports_find(&source->exports, name));
}

static void read_constants(const struct source *source, struct v8_layout *layout)
{
	const struct exports *exports = &source->exports;

	for (size_t i = 0; i < exports->count; i++) {
		const Elf64_Sym *symbol = &exports->symbols[i];
		const char *name = exports->names + MIN(symbol->st_name, exports->names_bytes);

		if (!text_starts(name, PREFIX))
			continue;
		for (int each = 0; each < V8_CONSTANT_COUNT; each++)
			if (text_starts(name + strlen(PREFIX), constants[each].prefix))
				layout->at[each] = read_int(source, symbol->st_value);
	}
}

static enum v8_finding examine(const struct source *source, struct v8_layout *layout)
{
	if (!exports_find(&source->exports, PREFIX "HeapObjectTag"))
		return V8_ABSENT;
	layout->major = read_named(source, "_ZN2v88internal7Version6major_E");
	layout->minor = read_named(source, "_ZN2v88internal7Version6minor_E");
	/* With compressed pointers, as in Electron, every object has another shape. */
	if (layout->major < V8_OLDEST_MAJOR || layout->major > V8_NEWEST_MAJOR ||
	    read_named(source, PREFIX "TaggedSize") != sizeof(uint64_t))
		return V8_UNKNOWN;
	read_constants(source, layout);
	for (int each = 0; each < V8_CONSTANT_COUNT; each++) {
		layout->at[each] = layout->at[each] ?: constants[each].otherwise;
		if (!layout->at[each])
			return V8_UNKNOWN;
	}
	return V8_KNOWN;
}

enum v8_finding v8_layout_load(struct v8_layout *layout, const struct loaded_file *loaded)
{
	autoclose int fd = loaded->file->borrow(loaded->file);
	struct source source = { .image = loaded->image, .fd = fd };
	enum v8_finding finding = V8_ABSENT;

	*layout = (struct v8_layout){ 0 };
	if (exports_read(&source.exports, loaded->image, fd))
		finding = examine(&source, layout);
	exports_free(&source.exports);
	return finding;
}

struct v8_description v8_layout_describe(const struct v8_layout *layout)
{
	const uint16_t *at = layout->at;

	return (struct v8_description){
		.type_function = at[V8_TYPE_FUNCTION],
		.type_shared = at[V8_TYPE_SHARED],
		.type_scope = at[V8_TYPE_SCOPE],
		.function_shared = at[V8_FUNCTION_SHARED],
		.shared_name = at[V8_SHARED_NAME],
		.shared_script = at[V8_SHARED_SCRIPT],
		/* Neither id has a constant of its own. Each follows a field that has. */
		.shared_id = at[V8_SHARED_FLAGS] + sizeof(uint32_t),
		.script_id = at[V8_SCRIPT_LINE_ENDS] + sizeof(uint64_t),
		.script_name = at[V8_SCRIPT_NAME],
		.scope_local_count = 8 + 8 * at[V8_SCOPE_LOCAL_COUNT],
		.scope_locals = 8 + 8 * at[V8_SCOPE_LOCALS],
	};
}
