#include "cli/outputs.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"
#include "export/screen.h"
#include "export/summary.h"

static struct error *choose_format(const char *path, const char *name, const struct format **format,
				   bool *name_used)
{
	struct error *error = format_by_path(path, format);

	if (!error || !name)
		return error;
	error_free(error);
	*name_used = true;
	return format_by_name(name, format);
}

static struct error *add_output(struct outputs *outputs, const char *path,
				const struct format *format)
{
	struct output *output = vec_push(&outputs->list, (struct output){ .format = format });

	TRY(destination_open(&output->destination, path));
	for (struct output *earlier = outputs->list.items; earlier < output; earlier++)
		if (destination_is_same(&earlier->destination, &output->destination))
			return error_new("-o: %s is given twice", path);
	return NULL;
}

struct error *outputs_open(struct outputs *outputs, const struct options *options)
{
	const char *defaults[] = { "offcpu.html", "offcpu.data" };
	word_list paths = options->outputs;
	const struct format *format;
	bool name_used = false;

	*outputs = (struct outputs){ 0 };
	if (options->format)
		TRY(format_by_name(options->format, &format));
	if (!paths.count)
		paths = (word_list){ defaults, options->command == COMMAND_RECORD ? 2 : 1, 0 };
	vec_each(path, &paths) {
		TRY(choose_format(*path, options->format, &format, &name_used));
		TRY(add_output(outputs, *path, format));
	}
	if (options->format && !name_used)
		return error_hint(
			error_new("--format %s has no output to apply to", options->format),
			"It goes with -o - for stdout. A file's ending picks its format.");
	vec_each(output, &outputs->list)
		if (!output->format->write && output->destination.stream < 0 && !outputs->recording)
			outputs->recording = output;
	return NULL;
}

void outputs_free(struct outputs *outputs)
{
	vec_each(output, &outputs->list)
		destination_free(&output->destination);
	vec_free(&outputs->list);
}

void outputs_ignore_signals(void)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

struct error *outputs_create_spool(const struct outputs *outputs, int *fd)
{
	if (!outputs->recording)
		return destination_create_scratch(fd);

	const struct destination *destination = &outputs->recording->destination;

	return destination_create(destination, destination->name, fd);
}

static struct error *copy_all(FILE *out, int fd)
{
	char block[64 * KIB];
	off_t offset = 0;
	ssize_t got = 0;

	for (; fd >= 0 && (got = pread(fd, block, sizeof(block), offset)) > 0; offset += got)
		fwrite(block, 1, (size_t)got, out);
	return got < 0 ? error_errno(errno, "cannot read the recording back") : NULL;
}

static struct error *copy_recording(FILE *out, const struct report *report)
{
	const struct spool *spool = &report->recording->parts.items[0].spool;

	TRY(copy_all(out, spool->file));
	return copy_all(out, spool->rest);
}

static struct error *write_output(const struct output *output, const struct report *report)
{
	bool is_recording = !output->format->write;
	struct draft draft;

	TRY(draft_open(&draft, &output->destination, output->destination.name,
		       is_recording ? 0600 : 0666));
	return draft_close(&draft, is_recording ? copy_recording(draft.out, report)
						: output->format->write(draft.out, report));
}

struct error *outputs_write(const struct outputs *outputs, const struct recording *recording,
			    const struct view *view)
{
	cleanup(report_free) struct report report;
	autofree char *written = NULL;
	struct error *error = NULL;

	TRY(report_init(&report, recording, view));
	vec_each(output, &outputs->list) {
		struct error *failure =
			output == outputs->recording ? NULL : write_output(output, &report);
		const char *path = output->destination.path;

		if (!failure && output->destination.stream < 0) {
			autofree char *earlier = written, *clean = text_clean(path, strlen(path));

			written = xasprintf("%s%s%s", earlier ?: "", earlier ? ", " : "", clean);
		}
		error = error_first(error, failure);
	}
	fputc('\n', stderr);
	summary_write_text(stderr, &report);
	if (written)
		screen_paragraph(stderr, "Wrote ", written);
	return error;
}
