#include "export/pprof/ingest.h"

#include <ctype.h>

#include "export/pprof/protobuf.h"
#include "export/pprof/tables.h"

static uint32_t locate_frame(void *tables, uint32_t frame)
{
	return pprof_location(tables, frame);
}

static uint32_t locate_name(void *tables, const char *name)
{
	return pprof_named_location(tables, name);
}

/* Each label of a sample multiplies the store's series, so the state is the only one. */
static void add_sample(struct buffer *body, struct pprof_tables *tables,
		       const struct upload *upload, const struct digest_sample *sample)
{
	autovec struct buffer message = { 0 }, inner = { 0 };

	upload_add_stack(&inner, upload, sample,
			 &(struct upload_locator){ locate_frame, locate_name, tables });
	protobuf_nest(&message, SAMPLE_LOCATIONS, &inner);
	for (int column = 0; column < upload_column_count(upload); column++)
		buffer_varint(&inner, upload_value(upload, sample, column));
	protobuf_nest(&message, SAMPLE_VALUES, &inner);
	protobuf_number(&inner, LABEL_KEY, pprof_string(tables, "state"));
	protobuf_number(&inner, LABEL_TEXT,
			pprof_string(tables, state_name(upload_state(upload, sample))));
	protobuf_nest(&message, SAMPLE_LABEL, &inner);
	protobuf_nest(body, PPROF_SAMPLE, &message);
}

void ingest_encode(struct buffer *body, const struct upload *upload)
{
	cleanup(pprof_tables_free) struct pprof_tables tables;

	pprof_tables_init(&tables, upload->report->recording);
	for (int column = 0; column < upload_column_count(upload); column++)
		pprof_value_type(&tables, body, PPROF_SAMPLE_TYPE,
				 upload_column_name(upload, column), upload_column_unit(column));
	protobuf_number(body, PPROF_DEFAULT_SAMPLE_TYPE, pprof_string(&tables, "wall"));
	pprof_value_type(&tables, body, PPROF_PERIOD_TYPE, "wall", "nanoseconds");
	protobuf_number(body, PPROF_PERIOD, 1);
	protobuf_number(body, PPROF_TIME_NANOS, upload->began_unix_ns);
	protobuf_number(body, PPROF_DURATION_NANOS, upload->duration_ns);
	vec_each(sample, &upload->digest->samples)
		add_sample(body, &tables, upload, sample);
	pprof_tables_encode(&tables, body);
}

/* NAME{KEY=VALUE,...} has no escapes, so the bytes in `banned` become underscores. */
static void add_escaped(struct buffer *query, const char *text, const char *banned)
{
	for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
		uint8_t byte = strchr(banned, *at) ? '_' : *at;
		char escape[4];

		if (isalnum(byte) || strchr("-._", byte))
			buffer_add(query, &byte, 1);
		else
			buffer_add(query, escape, (size_t)snprintf(escape, 4, "%%%02X", byte));
	}
}

char *ingest_query(const struct upload *upload)
{
	const struct label *labels = upload->labels.items;
	autofree char *service = xstrdup(labels[0].value);
	autovec struct buffer name = { 0 };

	for (char *at = service; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("-.", *at))
			*at = '_';
	add_escaped(&name, service, "");
	add_escaped(&name, "{", "");
	for (size_t i = 1; i < upload->labels.count; i++) {
		add_escaped(&name, i > 1 ? "," : "", "");
		add_escaped(&name, labels[i].key, ".");
		add_escaped(&name, "=", "");
		add_escaped(&name, labels[i].value, "{},=");
	}
	add_escaped(&name, "}", "");
	return xasprintf("format=pprof&spyName=offcpu&from=%llu&until=%llu&name=%.*s",
			 upload->began_unix_ns / NS_PER_S,
			 (upload->began_unix_ns + upload->duration_ns + NS_PER_S - 1) / NS_PER_S,
			 (int)name.count, (const char *)name.items);
}
