#include "deliver/recent.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/text/summary.h"

/* The newest period reaches its file about this late. */
#define LAG_NS (2 * NS_PER_S)

void recent_init(struct recent *recent, const struct view *view)
{
	*recent = (struct recent){ view, .lock = PTHREAD_MUTEX_INITIALIZER };
}

static void drop_oldest(struct recent *recent)
{
	cleanup_close(&recent->periods[0].fd);
	memmove(recent->periods, recent->periods + 1, --recent->count * sizeof(*recent->periods));
}

void recent_free(struct recent *recent)
{
	while (recent->count)
		drop_oldest(recent);
}

void recent_add(struct recent *recent, int fd, uint64_t start_ns)
{
	pthread_mutex_lock(&recent->lock);
	while (recent->count == RECENT_PERIODS ||
	       (recent->count > 1 && recent->periods[1].start_ns + RECENT_NS + LAG_NS < start_ns))
		drop_oldest(recent);
	recent->periods[recent->count++] =
		(struct recent_period){ fcntl(fd, F_DUPFD_CLOEXEC, 0), start_ns };
	pthread_mutex_unlock(&recent->lock);
}

uint64_t recent_version(struct recent *recent)
{
	uint64_t version = 0;
	struct stat status;

	pthread_mutex_lock(&recent->lock);
	for (size_t i = 0; i < recent->count; i++)
		if (!fstat(recent->periods[i].fd, &status))
			version += recent->periods[i].start_ns + (uint64_t)status.st_size;
	pthread_mutex_unlock(&recent->lock);
	return version;
}

/* Newest first, and no more periods than the time needs. */
static struct error *load(struct recent *recent, struct recording *recording)
{
	struct error *error = NULL;
	int fds[RECENT_PERIODS];
	size_t count = 0;

	pthread_mutex_lock(&recent->lock);
	for (; count < recent->count; count++)
		fds[count] = fcntl(recent->periods[count].fd, F_DUPFD_CLOEXEC, 0);
	pthread_mutex_unlock(&recent->lock);
	while (count--) {
		autoclose int fd = fds[count];
		struct stat status;

		if (!error && recording->duration_ns < (int64_t)RECENT_NS && !fstat(fd, &status) &&
		    status.st_size)
			error = recording_add(recording, (struct spool){ take_fd(&fd), -1 },
					      "the recording");
	}
	/* These are still being written, and so are not cut off. */
	vec_each(part, &recording->parts)
		part->mark.final = true;
	return error;
}

struct error *recent_write(struct recent *recent, FILE *out, size_t columns, size_t rows)
{
	cleanup(recording_free) struct recording recording;
	struct view view = *recent->view;

	recording_init(&recording);
	TRY(load(recent, &recording));
	if (!recording.duration_ns)
		return NULL;
	if (!view.native)
		recording_hide_interpreters(&recording);
	view.latest = true;
	view.from_ns = MAX(recording.duration_ns - (int64_t)RECENT_NS, 0);

	cleanup(report_free) struct report report;

	TRY(report_init(&report, &recording, &view, false));
	summary_write_within(out, &report, columns, rows);
	return NULL;
}
