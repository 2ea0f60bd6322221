#include "export/pprof/tables.h"

#include "export/pprof/protobuf.h"
#include "profile/labels.h"

enum {
	VALUE_TYPE_NAME = 1,
	VALUE_TYPE_UNIT = 2
};
enum {
	ENTRY_ID = 1
};
enum {
	MAPPING_LIMIT = 3,
	MAPPING_FILENAME = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILENAMES = 8,
	MAPPING_HAS_LINE_NUMBERS = 9,
	MAPPING_HAS_INLINE_FRAMES = 10,
};
enum {
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2
};
enum {
	FUNCTION_NAME = 2,
	FUNCTION_FILENAME = 4
};

/*
 * Addresses are relative to their file, so every mapping starts at 0. pprof merges the mappings of
 * two profiles only if their sizes agree, so all end at the same place too.
 */
#define MAPPING_BYTES (1ULL << 57)

void pprof_tables_init(struct pprof_tables *tables, const struct recording *recording)
{
	*tables = (struct pprof_tables){ .recording = recording };
	pprof_string(tables, "");
}

void pprof_tables_free(struct pprof_tables *tables)
{
	intern_free(&tables->strings);
	intern_free(&tables->mappings);
	intern_free(&tables->locations);
	intern_free(&tables->functions);
	vec_free(&tables->frame_locations);
}

uint32_t pprof_string(struct pprof_tables *tables, const char *text)
{
	return intern_string(&tables->strings, text);
}

static uint32_t recorded_string(struct pprof_tables *tables, uint32_t string)
{
	return pprof_string(tables, recording_text(tables->recording, string));
}

static uint32_t entry_id(struct intern *table, const struct buffer *message)
{
	return intern_add(table, message->items, message->count) + 1;
}

uint32_t pprof_mapping(struct pprof_tables *tables, uint32_t file)
{
	const struct code_file *code = &tables->recording->files.items[file];
	autovec struct buffer message = { 0 };

	protobuf_number(&message, MAPPING_LIMIT, MAPPING_BYTES);
	protobuf_number(&message, MAPPING_FILENAME, recorded_string(tables, code->path));
	protobuf_number(&message, MAPPING_BUILD_ID, recorded_string(tables, code->build_id));
	/* These keep pprof from looking for the binaries to name the addresses again. */
	protobuf_number(&message, MAPPING_HAS_FUNCTIONS, true);
	protobuf_number(&message, MAPPING_HAS_FILENAMES, true);
	protobuf_number(&message, MAPPING_HAS_LINE_NUMBERS, true);
	protobuf_number(&message, MAPPING_HAS_INLINE_FRAMES, true);
	return entry_id(&tables->mappings, &message);
}

static void add_line(struct pprof_tables *tables, struct buffer *location,
		     const struct frame *frame, uint32_t nth)
{
	autofree char *text = frame_text(tables->recording, frame, nth, false);
	autovec struct buffer function = { 0 };
	autovec struct buffer line = { 0 };
	struct frame_name name = { 0 };

	if (frame->name_count)
		name = tables->recording->names.items[frame->first_name + nth];
	/* Given a system name as well, pprof would cut what is in brackets out of the name. */
	protobuf_number(&function, FUNCTION_NAME,
			pprof_string(tables, *text ? text : MARKER_UNKNOWN));
	protobuf_number(&function, FUNCTION_FILENAME, recorded_string(tables, name.source));
	protobuf_number(&line, LINE_FUNCTION, entry_id(&tables->functions, &function));
	protobuf_number(&line, LINE_NUMBER, name.line);
	protobuf_nest(location, LOCATION_LINE, &line);
}

static uint32_t add_location(struct pprof_tables *tables, const struct frame *frame)
{
	autovec struct buffer message = { 0 };

	if (frame->kind != FRAME_MARKER)
		protobuf_number(&message, LOCATION_MAPPING, pprof_mapping(tables, frame->file));
	protobuf_number(&message, LOCATION_ADDRESS, frame->address);
	/* The innermost inlined function comes first. */
	for (uint32_t nth = MAX(frame->name_count, 1); nth--;)
		add_line(tables, &message, frame, nth);
	return entry_id(&tables->locations, &message);
}

uint32_t pprof_location(struct pprof_tables *tables, uint32_t frame)
{
	uint32_t *id = vec_at(&tables->frame_locations, frame);

	if (!*id)
		*id = add_location(tables, &tables->recording->frames.items[frame]);
	return *id;
}

uint32_t pprof_named_location(struct pprof_tables *tables, const char *name)
{
	autovec struct buffer function = { 0 }, line = { 0 }, location = { 0 };

	protobuf_number(&function, FUNCTION_NAME, pprof_string(tables, name));
	protobuf_number(&line, LINE_FUNCTION, entry_id(&tables->functions, &function));
	protobuf_nest(&location, LOCATION_LINE, &line);
	return entry_id(&tables->locations, &location);
}

void pprof_value_type(struct pprof_tables *tables, struct buffer *profile, enum pprof_field field,
		      const char *name, const char *unit)
{
	autovec struct buffer type = { 0 };

	protobuf_number(&type, VALUE_TYPE_NAME, pprof_string(tables, name));
	protobuf_number(&type, VALUE_TYPE_UNIT, pprof_string(tables, unit));
	protobuf_nest(profile, field, &type);
}

static void encode_entries(struct buffer *profile, enum pprof_field field,
			   const struct intern *table)
{
	autovec struct buffer message = { 0 };

	for (uint32_t i = 0; i < intern_count(table); i++) {
		protobuf_number(&message, ENTRY_ID, i + 1);
		buffer_add(&message, intern_key(table, i), intern_key_size(table, i));
		protobuf_nest(profile, field, &message);
	}
}

void pprof_tables_encode(const struct pprof_tables *tables, struct buffer *profile)
{
	encode_entries(profile, PPROF_MAPPING, &tables->mappings);
	encode_entries(profile, PPROF_LOCATION, &tables->locations);
	encode_entries(profile, PPROF_FUNCTION, &tables->functions);
	for (uint32_t i = 0; i < intern_count(&tables->strings); i++)
		protobuf_bytes(profile, PPROF_STRING_TABLE, intern_key(&tables->strings, i),
			       intern_key_size(&tables->strings, i));
}
