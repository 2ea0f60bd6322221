#include "export/upload.h"

#include <ctype.h>

#include "base/text.h"

/* Pyroscope's defaults, the tightest of the stores'. The size is that of its burst. */
#define MAX_SAMPLES 16000
#define MAX_BODY_BYTES 2000000
#define MAX_DEPTH 1000
#define MAX_VALUE_BYTES 2000
#define MAX_KEY_BYTES 1000

#define CONTAINER_ID_DIGITS 64

/* Letters, digits, underscores and those of `also`, starting with a letter. */
static char *identifier(const char *text, const char *also)
{
	char *name =
		xasprintf("%s%.*s", isalpha((unsigned char)*text) ? "" : "x", MAX_KEY_BYTES, text);

	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(also, *at))
			*at = '_';
	return name;
}

/* Stores take a dot for an underscore, so two keys that differ only so would collide. */
static bool is_same_key(const char *a, const char *b)
{
	autofree char *left = identifier(a, "");
	autofree char *right = identifier(b, "");

	return !strcmp(left, right);
}

static void set_label(struct upload *upload, const char *key, const char *value, size_t bytes)
{
	if (!bytes)
		return;
	key = !strcmp(key, "service") ? UPLOAD_SERVICE : !strcmp(key, "host") ? UPLOAD_HOST : key;

	autofree char *clean = text_clean(value, bytes);
	char *fitted = text_clean(clean, strnlen(clean, MAX_VALUE_BYTES));

	vec_each(label, &upload->labels) {
		if (is_same_key(label->key, key)) {
			free(label->value);
			label->value = fitted;
			return;
		}
	}
	if (upload->labels.count < UPLOAD_MAX_LABELS) {
		vec_push(&upload->labels, (struct label){ identifier(key, "."), fitted });
		return;
	}
	upload->labels_left_out++;
	free(fitted);
}

static void set_text(struct upload *upload, const char *key, const char *value)
{
	set_label(upload, key, value, strlen(value));
}

/* Docker, containerd, CRI-O and Podman all name a container's cgroup by its ID. */
static void set_cgroup(struct upload *upload, const char *cgroup)
{
	set_text(upload, "cgroup", cgroup);
	for (const char *at = cgroup; *at;) {
		size_t digits = strspn(at, "0123456789abcdef");

		if (digits == CONTAINER_ID_DIGITS)
			set_label(upload, UPLOAD_CONTAINER, at, digits);
		at += digits ?: 1;
	}
}

static void set_service(struct upload *upload, char *path)
{
	while (text_ends(path, "/"))
		path[strlen(path) - 1] = 0;
	if (text_ends(path, ".service"))
		*strrchr(path, '.') = 0;
	set_text(upload, UPLOAD_SERVICE, *basename(path) ? basename(path) : "all");
}

/* Of a command's description, only the first word is safe to use: arguments follow. */
static void label_target(struct upload *upload, const struct run_info *info, const char *cgroup)
{
	const char *target = report_text(upload->report, info->target);
	bool is_cgroup = !info->launched_pid && text_starts(target, "cgroup ");
	autofree char *path = is_cgroup ? xstrdup(target + strlen("cgroup "))
					: xstrndup(target, strcspn(target, " "));

	set_service(upload, path);
	set_text(upload, UPLOAD_SERVICE, getenv("OTEL_SERVICE_NAME") ?: "");
	set_text(upload, UPLOAD_HOST, report_text(upload->report, info->host));
	set_cgroup(upload, is_cgroup ? target + strlen("cgroup ") : cgroup ?: "");
}

void upload_init(struct upload *upload, const struct report *report, const struct part *part,
		 struct digest *digest, const char *cgroup)
{
	const struct view *view = report->view;
	int64_t from_ns = MAX(view->from_ns - part->offset_ns, 0);
	int64_t to_ns = MIN(view->to_ns - part->offset_ns, part->duration_ns);

	*upload = (struct upload){
		.report = report,
		.digest = digest,
		.event = view->weight == WEIGHT_EVENT ? identifier(view->event, "") : NULL,
		.began_unix_ns = part->info.began_unix_ns + (uint64_t)from_ns,
		.duration_ns = (uint64_t)MAX(to_ns - from_ns, 0),
	};
	label_target(upload, &part->info, cgroup);
	for (uint32_t i = 0; i < part->info.label_count; i++)
		set_text(upload, report_text(report, part->info.labels[i][0]),
			 report_text(report, part->info.labels[i][1]));
	vec_each(label, &view->labels)
		set_text(upload, label->key, label->value);
}

void upload_free(struct upload *upload)
{
	vec_each(label, &upload->labels) {
		free(label->key);
		free(label->value);
	}
	vec_free(&upload->labels);
	free(upload->event);
}

void upload_encode(struct buffer *body, const struct upload *upload, upload_encoder *encode)
{
	struct digest *digest = upload->digest;

	for (size_t kept = digest->ranking.count;; kept = kept * 3 / 4) {
		/* MARKER_FOLDED takes the last place. */
		digest_fold(digest, kept, MAX_DEPTH - 1);
		if (digest->samples.count > MAX_SAMPLES)
			continue;
		body->count = 0;
		encode(body, upload);
		if (body->count <= MAX_BODY_BYTES || !kept)
			return;
	}
}

void upload_add_stack(struct buffer *list, const struct upload *upload,
		      const struct digest_sample *sample, const struct upload_locator *locator)
{
	const struct digest_node *nodes = upload->digest->nodes.items, *node = &nodes[sample->node];

	if (sample->folded)
		buffer_varint(list, locator->of_name(locator->context, MARKER_FOLDED));
	for (; node->depth > 1; node = &nodes[node->parent])
		buffer_varint(list, locator->of_frame(locator->context, node->item));
	if (node->depth)
		buffer_varint(list,
			      locator->of_name(locator->context,
					       report_thread_name(upload->report, node->item)));
}

int upload_column_count(const struct upload *upload)
{
	return UPLOAD_EVENT + !!upload->event;
}

const char *upload_column_name(const struct upload *upload, enum upload_column column)
{
	const char *names[] = { "wall", "on_cpu", "off_cpu", "waits", upload->event };

	return names[column];
}

const char *upload_column_unit(enum upload_column column)
{
	return column < UPLOAD_WAITS ? "nanoseconds" : "count";
}

enum thread_state upload_state(const struct upload *upload, const struct digest_sample *sample)
{
	return upload->digest->nodes.items[sample->node].state;
}

uint64_t upload_value(const struct upload *upload, const struct digest_sample *sample,
		      enum upload_column column)
{
	uint64_t running_ns = upload_state(upload, sample) == STATE_RUNNING ? sample->ns : 0;
	uint64_t values[] = { sample->ns, running_ns, sample->ns - running_ns, sample->waits,
			      sample->occurrences };

	return values[column];
}
