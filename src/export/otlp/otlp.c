#include "export/otlp/otlp.h"

#include "export/pprof/protobuf.h"
#include "profile/labels.h"

/* The fields of the messages in profiles.proto and common.proto. */
enum {
	REQUEST_RESOURCE_PROFILES = 1,
	REQUEST_DICTIONARY = 2,
	RESOURCE_PROFILES_RESOURCE = 1,
	RESOURCE_PROFILES_SCOPES = 2,
	RESOURCE_ATTRIBUTES = 1,
	SCOPE_PROFILES_SCOPE = 1,
	SCOPE_PROFILES_PROFILES = 2,
	SCOPE_NAME = 1,
	SCOPE_VERSION = 2,
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLES = 2,
	PROFILE_TIME = 3,
	PROFILE_DURATION = 4,
	PROFILE_PERIOD_TYPE = 5,
	PROFILE_PERIOD = 6,
	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_STACK = 1,
	SAMPLE_ATTRIBUTES = 2,
	SAMPLE_VALUES = 4,
	STACK_LOCATIONS = 1,
	MAPPING_FILENAME = 4,
	MAPPING_ATTRIBUTES = 5,
	LOCATION_MAPPING = 1,
	LOCATION_ADDRESS = 2,
	LOCATION_LINES = 3,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
	FUNCTION_NAME = 1,
	FUNCTION_FILENAME = 3,
	ATTRIBUTE_KEY = 1,
	ATTRIBUTE_VALUE = 2,
	VALUE_STRING = 1,
};

/* Numbered as the dictionary's fields are. */
enum table {
	MAPPINGS = 1,
	LOCATIONS,
	FUNCTIONS,
	LINKS,
	STRINGS,
	ATTRIBUTES,
	STACKS,
	TABLES_END,
};

struct writer {
	const struct upload *upload;
	const struct recording *recording;
	struct intern tables[TABLES_END]; /* each key is an encoded entry */
	VEC(uint32_t) frame_locations;	  /* 0 until a frame is asked for */
	VEC(uint32_t) sample_stacks;
};

static void writer_free(struct writer *writer)
{
	for (int table = 0; table < TABLES_END; table++)
		intern_free(&writer->tables[table]);
	vec_free(&writer->frame_locations);
	vec_free(&writer->sample_stacks);
}

static uint32_t string_index(struct writer *writer, const char *text)
{
	return intern_string(&writer->tables[STRINGS], text);
}

static uint32_t entry_index(struct writer *writer, enum table table, const struct buffer *entry)
{
	return entry->count ? intern_add(&writer->tables[table], entry->items, entry->count) : 0;
}

static void add_text(struct buffer *message, uint32_t field, const char *text)
{
	protobuf_bytes(message, field, text, strlen(text));
}

static void add_value(struct buffer *attribute, const char *text)
{
	autovec struct buffer value = { 0 };

	add_text(&value, VALUE_STRING, text);
	protobuf_nest(attribute, ATTRIBUTE_VALUE, &value);
}

static void add_list_of_one(struct buffer *message, uint32_t field, uint64_t number)
{
	autovec struct buffer list = { 0 };

	buffer_varint(&list, number);
	protobuf_nest(message, field, &list);
}

static void add_attribute(struct writer *writer, struct buffer *message, uint32_t field,
			  const char *key, const char *text)
{
	autovec struct buffer attribute = { 0 };

	protobuf_number(&attribute, ATTRIBUTE_KEY, string_index(writer, key));
	add_value(&attribute, text);
	add_list_of_one(message, field, entry_index(writer, ATTRIBUTES, &attribute));
}

static uint32_t mapping_index(struct writer *writer, uint32_t file)
{
	const struct code_file *code = &writer->recording->files.items[file];
	autovec struct buffer mapping = { 0 };

	protobuf_number(&mapping, MAPPING_FILENAME,
			string_index(writer, recording_text(writer->recording, code->path)));
	if (code->build_id != EMPTY_STRING)
		add_attribute(writer, &mapping, MAPPING_ATTRIBUTES,
			      "process.executable.build_id.gnu",
			      recording_text(writer->recording, code->build_id));
	return entry_index(writer, MAPPINGS, &mapping);
}

static void add_line(struct writer *writer, struct buffer *location, const char *text,
		     struct frame_name name)
{
	autovec struct buffer function = { 0 }, line = { 0 };

	protobuf_number(&function, FUNCTION_NAME,
			string_index(writer, *text ? text : MARKER_UNKNOWN));
	protobuf_number(&function, FUNCTION_FILENAME,
			string_index(writer, recording_text(writer->recording, name.source)));
	protobuf_number(&line, LINE_FUNCTION, entry_index(writer, FUNCTIONS, &function));
	protobuf_number(&line, LINE_NUMBER, name.line);
	protobuf_nest(location, LOCATION_LINES, &line);
}

static uint32_t locate_name(void *writer, const char *name)
{
	autovec struct buffer location = { 0 };

	add_line(writer, &location, name, (struct frame_name){ 0 });
	return entry_index(writer, LOCATIONS, &location);
}

static uint32_t locate_frame(void *context, uint32_t id)
{
	struct writer *writer = context;
	const struct recording *recording = writer->recording;
	const struct frame *frame = &recording->frames.items[id];
	uint32_t *index = vec_at(&writer->frame_locations, id);
	autovec struct buffer location = { 0 };

	if (*index)
		return *index;
	if (frame->kind != FRAME_MARKER) {
		protobuf_number(&location, LOCATION_MAPPING, mapping_index(writer, frame->file));
		protobuf_number(&location, LOCATION_ADDRESS, frame->address);
	}
	/* The innermost inlined function comes first. */
	for (uint32_t nth = MAX(frame->name_count, 1); nth--;) {
		autofree char *text = frame_text(recording, frame, nth, false);

		add_line(writer, &location, text,
			 frame->name_count ? recording->names.items[frame->first_name + nth]
					   : (struct frame_name){ 0 });
	}
	return *index = entry_index(writer, LOCATIONS, &location);
}

static void index_stacks(struct writer *writer)
{
	struct upload_locator locator = { locate_frame, locate_name, writer };
	autovec struct buffer list = { 0 }, stack = { 0 };

	vec_each(sample, &writer->upload->digest->samples) {
		upload_add_stack(&list, writer->upload, sample, &locator);
		stack.count = 0;
		protobuf_nest(&stack, STACK_LOCATIONS, &list);
		vec_push(&writer->sample_stacks, entry_index(writer, STACKS, &stack));
	}
}

static void add_type(struct writer *writer, struct buffer *profile, uint32_t field,
		     enum upload_column column)
{
	/* OpenTelemetry's name for running time is "cpu". */
	const char *name =
		column == UPLOAD_ON_CPU ? "cpu" : upload_column_name(writer->upload, column);
	autovec struct buffer type = { 0 };

	protobuf_number(&type, TYPE_NAME, string_index(writer, name));
	protobuf_number(&type, TYPE_UNIT, string_index(writer, upload_column_unit(column)));
	protobuf_nest(profile, field, &type);
}

static void add_profile(struct writer *writer, struct buffer *scope, enum upload_column column)
{
	const struct upload *upload = writer->upload;
	autovec struct buffer profile = { 0 }, message = { 0 };

	for (size_t i = 0; i < writer->sample_stacks.count; i++) {
		const struct digest_sample *sample = &upload->digest->samples.items[i];
		uint64_t value = upload_value(upload, sample, column);

		if (!value)
			continue;
		protobuf_number(&message, SAMPLE_STACK, writer->sample_stacks.items[i]);
		add_attribute(writer, &message, SAMPLE_ATTRIBUTES, "state",
			      state_name(upload_state(upload, sample)));
		add_list_of_one(&message, SAMPLE_VALUES, value);
		protobuf_nest(&profile, PROFILE_SAMPLES, &message);
	}
	if (!profile.count)
		return;
	add_type(writer, &profile, PROFILE_SAMPLE_TYPE, column);
	protobuf_fixed64(&profile, PROFILE_TIME, upload->began_unix_ns);
	protobuf_number(&profile, PROFILE_DURATION, upload->duration_ns);
	/* Pyroscope names a profile after its period's type, and knows off_cpu by having none. */
	if (column != UPLOAD_OFF_CPU) {
		add_type(writer, &profile, PROFILE_PERIOD_TYPE, column);
		protobuf_number(&profile, PROFILE_PERIOD, 1);
	}
	protobuf_nest(scope, SCOPE_PROFILES_PROFILES, &profile);
}

static void add_resource(struct buffer *profiles, const struct upload *upload)
{
	autovec struct buffer resource = { 0 }, attribute = { 0 };

	vec_each(label, &upload->labels) {
		add_text(&attribute, ATTRIBUTE_KEY, label->key);
		add_value(&attribute, label->value);
		protobuf_nest(&resource, RESOURCE_ATTRIBUTES, &attribute);
	}
	protobuf_nest(profiles, RESOURCE_PROFILES_RESOURCE, &resource);
}

void otlp_encode(struct buffer *body, const struct upload *upload)
{
	cleanup(writer_free) struct writer writer = { .upload = upload,
						      .recording = upload->report->recording };
	autovec struct buffer profiles = { 0 }, scope = { 0 }, inner = { 0 };

	/* Entry 0 of each table is the zero value, whose encoding is empty. */
	for (int table = MAPPINGS; table < TABLES_END; table++)
		intern_string(&writer.tables[table], "");
	index_stacks(&writer);
	add_text(&inner, SCOPE_NAME, "offcpu");
	add_text(&inner, SCOPE_VERSION, OFFCPU_VERSION);
	protobuf_nest(&scope, SCOPE_PROFILES_SCOPE, &inner);
	for (int column = 0; column < upload_column_count(upload); column++)
		add_profile(&writer, &scope, column);
	add_resource(&profiles, upload);
	protobuf_nest(&profiles, RESOURCE_PROFILES_SCOPES, &scope);
	protobuf_nest(body, REQUEST_RESOURCE_PROFILES, &profiles);
	for (uint32_t table = MAPPINGS; table < TABLES_END; table++)
		for (uint32_t i = 0; i < intern_count(&writer.tables[table]); i++)
			protobuf_bytes(&inner, table, intern_key(&writer.tables[table], i),
				       intern_key_size(&writer.tables[table], i));
	protobuf_nest(body, REQUEST_DICTIONARY, &inner);
}
