/* A pprof profile: one sample for each process, thread name, stack, state and object. */
#include "export/pprof/pprof.h"
#include "export/pprof/gzip.h"
#include "export/pprof/protobuf.h"
#include "export/pprof/tables.h"
#include "profile/labels.h"
#include "profile/rounding.h"

enum column {
	COLUMN_WALL,
	COLUMN_ON_CPU,
	COLUMN_OFF_CPU,
	COLUMN_WAITS,
	COLUMN_EVENT, /* only under --weight EVENT */
	COLUMN_COUNT,
};

struct row_key {
	uint32_t part;
	uint32_t pid;
	uint32_t thread_name;
	uint32_t stack;
	uint32_t state;
	uint32_t object;
};

struct row {
	double ns;
	double waits;
	double occurrences;
};

struct sample_label {
	uint32_t key;
	uint32_t text;
};

struct writer {
	const struct report *report;
	struct intern keys;
	VEC(struct row) rows;
	struct row carried;
	VEC(struct sample_label) labels; /* of the sample at hand */
	struct pprof_tables tables;
	struct buffer profile;
};

static void writer_free(struct writer *writer)
{
	intern_free(&writer->keys);
	vec_free(&writer->rows);
	vec_free(&writer->labels);
	pprof_tables_free(&writer->tables);
	vec_free(&writer->profile);
}

static bool has_event_column(const struct writer *writer)
{
	return writer->report->view->weight == WEIGHT_EVENT;
}

static void add_span(void *context, const struct span *span)
{
	struct writer *writer = context;
	const struct report *report = writer->report;
	const struct thread *thread = &report->recording->threads.items[span->thread];
	struct row_key key = { thread->part, thread->pid, span->name,
			       span->stack,  span->state, span->object };
	struct row *row = vec_at(&writer->rows, intern_add(&writer->keys, &key, sizeof(key)));

	row->ns += span->ns;
	row->waits += span->waits;
	if (has_event_column(writer))
		row->occurrences += span_weight(report->recording, report->view, span);
}

/* The outermost frame that is in neither a library nor the kernel identifies the program. */
static uint32_t program_of(const struct recording *recording, uint32_t stack)
{
	uint32_t file = 0;

	for (; stack != EMPTY_STACK; stack = recording_caller(recording, stack)) {
		const struct frame *frame = recording_leaf(recording, stack);
		const char *name = frame_file_name(recording, frame);

		if (frame->kind == FRAME_USER && *name != '[' && !strstr(name, ".so"))
			file = frame->file;
	}
	return file;
}

/* Of several programs, the one with the most time is the main one. */
static void add_main_mapping(struct writer *writer)
{
	const struct recording *recording = writer->report->recording;
	autofree double *file_ns = xcalloc(recording->files.count, sizeof(*file_ns));
	uint32_t best = 0;

	for (uint32_t i = 0; i < writer->rows.count; i++) {
		const struct row_key *key = intern_key(&writer->keys, i);
		uint32_t file = program_of(recording, key->stack);

		if (!file)
			continue;
		file_ns[file] += writer->rows.items[i].ns;
		if (file_ns[file] > file_ns[best])
			best = file;
	}
	if (best)
		pprof_mapping(&writer->tables, best);
}

/* Merged times skip the gaps between recordings, so a time of day needs its own recording. */
static uint64_t window_began_unix_ns(const struct report *report)
{
	uint64_t earliest_ns = UINT64_MAX;

	vec_each(part, &report->recording->parts) {
		int64_t into_ns = MAX(report->view->from_ns - part->offset_ns, 0);

		if (!into_ns || into_ns < part->duration_ns)
			earliest_ns =
				MIN(earliest_ns, part->info.began_unix_ns + (uint64_t)into_ns);
	}
	return earliest_ns == UINT64_MAX ? 0 : earliest_ns;
}

static void add_header(struct writer *writer)
{
	const struct report *report = writer->report;
	struct pprof_tables *tables = &writer->tables;
	struct buffer *profile = &writer->profile;

	pprof_value_type(tables, profile, PPROF_SAMPLE_TYPE, "wall", "nanoseconds");
	pprof_value_type(tables, profile, PPROF_SAMPLE_TYPE, "on_cpu", "nanoseconds");
	pprof_value_type(tables, profile, PPROF_SAMPLE_TYPE, "off_cpu", "nanoseconds");
	pprof_value_type(tables, profile, PPROF_SAMPLE_TYPE, "waits", "count");
	if (has_event_column(writer))
		pprof_value_type(tables, profile, PPROF_SAMPLE_TYPE, report->view->event, "count");
	protobuf_number(profile, PPROF_DEFAULT_SAMPLE_TYPE, pprof_string(&writer->tables, "wall"));
	pprof_value_type(tables, profile, PPROF_PERIOD_TYPE, "wall", "nanoseconds");
	protobuf_number(profile, PPROF_PERIOD, report_info(report)->sample_interval_ns);
	protobuf_number(profile, PPROF_TIME_NANOS, window_began_unix_ns(report));
	protobuf_number(profile, PPROF_DURATION_NANOS, (uint64_t)report->tally.duration_ns);
	vec_each(note, &report->notes)
		protobuf_number(profile, PPROF_COMMENT, pprof_string(&writer->tables, *note));
}

static void set_label(struct writer *writer, const char *key, const char *text)
{
	struct sample_label label = { .key = pprof_string(&writer->tables, key) };

	label.text = pprof_string(&writer->tables, text);
	vec_each(earlier, &writer->labels) {
		if (earlier->key == label.key) {
			*earlier = label;
			return;
		}
	}
	vec_push(&writer->labels, label);
}

static void add_labels(struct writer *writer, struct buffer *sample, const struct row_key *key)
{
	const struct report *report = writer->report;
	const struct run_info *info = &report->recording->parts.items[key->part].info;
	autovec struct buffer message = { 0 };
	char pid[16];

	/* Text, because pprof scales numeric labels as if they were quantities. */
	snprintf(pid, sizeof(pid), "%u", key->pid);
	writer->labels.count = 0;
	set_label(writer, "thread", report_thread_name(report, key->thread_name));
	set_label(writer, "state", state_name(key->state));
	set_label(writer, "host", report_text(report, info->host));
	set_label(writer, "pid", pid);
	if (key->object != NO_OBJECT) {
		const struct object *object = recording_object(report->recording, key->object);

		set_label(writer, "object", report_text(report, object->name));
		set_label(writer, "object_kind", object_kind_name(object->kind));
	}
	for (uint32_t i = 0; i < info->label_count; i++)
		set_label(writer, report_text(report, info->labels[i][0]),
			  report_text(report, info->labels[i][1]));
	vec_each(label, &report->view->labels)
		set_label(writer, label->key, label->value);

	vec_each(label, &writer->labels) {
		if (!label->text)
			continue;
		protobuf_number(&message, LABEL_KEY, label->key);
		protobuf_number(&message, LABEL_TEXT, label->text);
		protobuf_nest(sample, SAMPLE_LABEL, &message);
	}
}

static void add_sample(struct writer *writer, const struct row_key *key, const struct row *row)
{
	const struct recording *recording = writer->report->recording;
	uint64_t values[COLUMN_COUNT] = {
		[COLUMN_WALL] = round_carrying(row->ns, &writer->carried.ns),
		[COLUMN_WAITS] = round_carrying(row->waits, &writer->carried.waits),
		[COLUMN_EVENT] = round_carrying(row->occurrences, &writer->carried.occurrences),
	};
	autovec struct buffer sample = { 0 };
	autovec struct buffer list = { 0 };

	if (!values[COLUMN_WALL] && !values[COLUMN_WAITS] && !values[COLUMN_EVENT])
		return;
	values[key->state == STATE_RUNNING ? COLUMN_ON_CPU : COLUMN_OFF_CPU] = values[COLUMN_WALL];

	for (uint32_t at = key->stack; at != EMPTY_STACK; at = recording_caller(recording, at))
		buffer_varint(&list,
			      pprof_location(&writer->tables, recording->stacks.items[at].frame));
	protobuf_nest(&sample, SAMPLE_LOCATIONS, &list);
	for (int i = 0; i < (has_event_column(writer) ? COLUMN_COUNT : COLUMN_EVENT); i++)
		buffer_varint(&list, values[i]);
	protobuf_nest(&sample, SAMPLE_VALUES, &list);
	add_labels(writer, &sample, key);
	protobuf_nest(&writer->profile, PPROF_SAMPLE, &sample);
}

struct error *pprof_write(FILE *out, const struct report *report)
{
	cleanup(writer_free) struct writer writer = { .report = report };

	pprof_tables_init(&writer.tables, report->recording);
	TRY(spans_each(&report->profile, report->view, add_span, &writer));
	add_header(&writer);
	add_main_mapping(&writer);
	for (uint32_t i = 0; i < writer.rows.count; i++)
		add_sample(&writer, intern_key(&writer.keys, i), &writer.rows.items[i]);
	pprof_tables_encode(&writer.tables, &writer.profile);
	gzip_write(out, writer.profile.items, writer.profile.count);
	return NULL;
}
