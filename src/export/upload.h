/* One recording as a store gets it: small enough, labelled, and without any process's arguments. */
#pragma once

#include "base/buffer.h"
#include "export/report.h"
#include "profile/digest.h"

/* Pyroscope takes 30 for a series, among which it counts the state and some of its own. */
#define UPLOAD_MAX_LABELS 24

/* These keys are OpenTelemetry's. The service is always the first label. */
#define UPLOAD_SERVICE "service.name"
#define UPLOAD_HOST "host.name"
#define UPLOAD_CONTAINER "container.id"

enum upload_column {
	UPLOAD_WALL,
	UPLOAD_ON_CPU,
	UPLOAD_OFF_CPU,
	UPLOAD_WAITS,
	UPLOAD_EVENT, /* only under --weight EVENT */
};

struct upload {
	const struct report *report;
	struct digest *digest;
	VEC(struct label) labels;
	size_t labels_left_out;
	char *event; /* as a store takes it; or NULL */
	uint64_t began_unix_ns;
	uint64_t duration_ns;
};

/* `cgroup` is the target's, or NULL if only the recording can tell. */
void upload_init(struct upload *upload, const struct report *report, const struct part *part,
		 struct digest *digest, const char *cgroup);
void upload_free(struct upload *upload);

typedef void upload_encoder(struct buffer *body, const struct upload *upload);

/* Folds stacks until the body is within the stores' default limits. */
void upload_encode(struct buffer *body, const struct upload *upload, upload_encoder *encode);

/* How an encoder numbers its locations. */
struct upload_locator {
	uint32_t (*of_frame)(void *context, uint32_t frame);
	uint32_t (*of_name)(void *context, const char *name);
	void *context;
};

/* Appends the locations as varints, leaf first. The thread's name is the root. */
void upload_add_stack(struct buffer *list, const struct upload *upload,
		      const struct digest_sample *sample, const struct upload_locator *locator);

int upload_column_count(const struct upload *upload);
const char *upload_column_name(const struct upload *upload, enum upload_column column);
const char *upload_column_unit(enum upload_column column);
uint64_t upload_value(const struct upload *upload, const struct digest_sample *sample,
		      enum upload_column column);
enum thread_state upload_state(const struct upload *upload, const struct digest_sample *sample);
