/* The tables that a pprof profile's samples point into. Merged recordings share entries. */
#pragma once

#include "base/buffer.h"
#include "recording/recording.h"

/* The fields of Profile, in pprof's profile.proto. */
enum pprof_field {
	PPROF_SAMPLE_TYPE = 1,
	PPROF_SAMPLE = 2,
	PPROF_MAPPING = 3,
	PPROF_LOCATION = 4,
	PPROF_FUNCTION = 5,
	PPROF_STRING_TABLE = 6,
	PPROF_TIME_NANOS = 9,
	PPROF_DURATION_NANOS = 10,
	PPROF_PERIOD_TYPE = 11,
	PPROF_PERIOD = 12,
	PPROF_COMMENT = 13,
	PPROF_DEFAULT_SAMPLE_TYPE = 14,
};

enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT = 2
};

struct pprof_tables {
	const struct recording *recording;
	struct intern strings;
	/* Each key is an encoded message, less its ID, which is the key's number plus one. */
	struct intern mappings;
	struct intern locations;
	struct intern functions;
	VEC(uint32_t) frame_locations; /* 0 until a frame is asked for */
};

void pprof_tables_init(struct pprof_tables *tables, const struct recording *recording);
void pprof_tables_free(struct pprof_tables *tables);

/* These return an ID, and add the entry if it is new. The first mapping is the main binary. */
uint32_t pprof_string(struct pprof_tables *tables, const char *text);
uint32_t pprof_mapping(struct pprof_tables *tables, uint32_t file);
uint32_t pprof_location(struct pprof_tables *tables, uint32_t frame);
/* A location with a name and no code. */
uint32_t pprof_named_location(struct pprof_tables *tables, const char *name);

void pprof_value_type(struct pprof_tables *tables, struct buffer *profile, enum pprof_field field,
		      const char *name, const char *unit);
void pprof_tables_encode(const struct pprof_tables *tables, struct buffer *profile);
