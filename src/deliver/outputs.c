#include "deliver/outputs.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "export/text/comparison.h"
#include "export/text/screen.h"
#include "export/text/summary.h"

/* Whether the path ends in a format's ending, in lower case. */
static bool has_exact_ending(const char *path)
{
	const struct format *format;
	struct error *error = format_by_path(path, &format);
	bool exact = !error && text_ends(path, strrchr(format->ending, '.'));

	error_free(error);
	return exact;
}

/*
 * `named` is the format of --format. It goes to the paths without an exact ending, such as stdout.
 * If there are none, it goes to those whose ending suits it, as .json suits trace.
 */
static bool takes_named_format(const path_list *paths, const char *path, const struct format *named)
{
	if (!has_exact_ending(path))
		return true;
	vec_each(other, paths)
		if (!has_exact_ending(*other))
			return false;
	return text_ends(named->ending, format_ending_in(path));
}

/* Scripts may rely on the summary that such a name gives, so the name only earns a warning. */
static void warn_of_near_miss(const char *path)
{
	const struct format *meant = format_nearly_named(path);

	if (meant)
		log_warning("%s gets the JSON summary, not the %s format\n"
			    "For that format, end the name in %s.",
			    path, meant->name, meant->ending);
}

static struct error *check_format(const struct format *format, enum output_source source,
				  const char *path)
{
	if (source == SOURCE_COMPARISON && !format->write_comparison)
		return error_hint(
			error_new("-o %s: diff cannot write the format %s", path, format->name),
			"Use .html, .svg, .folded, .json or .txt.");
	if (source == SOURCE_RECORDINGS && !format->write)
		return error_hint(error_new("-o %s: report cannot write a recording", path),
				  "To merge recordings, give them all to report.");
	return NULL;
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

struct error *outputs_open(struct outputs *outputs, const struct output_request *request)
{
	const char *defaults[] = { request->source == SOURCE_COMPARISON ? "offcpu-diff.html"
									: "offcpu.html",
				   "offcpu.data" };
	path_list paths = request->paths;
	const struct format *named = NULL;
	bool name_used = false;

	*outputs = (struct outputs){ 0 };
	if (request->format)
		TRY(format_by_name(request->format, &named));
	if (!paths.count && !request->only_named)
		paths = (path_list){ defaults, request->source == SOURCE_RUN ? 2 : 1, 0 };
	vec_each(path, &paths) {
		const struct format *format = named;

		if (named && request->paths.count && takes_named_format(&paths, *path, named)) {
			name_used = true;
		} else {
			TRY(format_by_path(*path, &format));
			if (request->source != SOURCE_COMPARISON)
				warn_of_near_miss(*path);
		}
		TRY(check_format(format, request->source, *path));
		if (request->of_tasks && !format_shows_tasks(format))
			return error_hint(
				error_new(
					"-o %s: a %s needs each wait's times, which --tasks lacks",
					*path, format->name),
				"Use .html, which shows goroutines over time, or leave out --tasks.");
		TRY(add_output(outputs, *path, format));
	}
	if (named && !name_used)
		return error_hint(
			error_new("--format %s has no output to apply to", request->format),
			"It goes with -o - for stdout. A file's ending picks its format.");
	if (request->held_back)
		return NULL;
	vec_each(output, &outputs->list)
		if (!output->format->write && output->destination.stream < 0 && !outputs->recording)
			outputs->recording = output;
	return outputs->recording ? destination_check_old(&outputs->recording->destination) : NULL;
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

char *output_name(const struct output *output, const char *stamp)
{
	const char *name = output->destination.name, *ending = format_ending_in(name);

	if (!stamp || output->destination.stream >= 0)
		return xstrdup(name);
	return xasprintf("%.*s-%s%s", (int)(ending - name), name, stamp, ending);
}

/* If another run is still writing a recording of this name, adds our pid to the name of ours. */
static void avoid_other_run(struct output *output)
{
	if (!destination_is_growing(&output->destination, output->destination.name))
		return;

	autofree char *pid = xasprintf("%d", getpid());
	autofree char *name = output_name(output, pid);

	log_warning("another run is writing %s, so this one writes %s", output->destination.name,
		    name);
	destination_rename(&output->destination, name);
}

struct error *outputs_create_spool(const struct outputs *outputs, const char *stamp, int *fd)
{
	if (!outputs->recording)
		return destination_create_scratch(fd);

	struct destination *first = &outputs->recording->destination;

	if (!stamp) {
		avoid_other_run(outputs->recording);
		return destination_create(first, first->name, fd);
	}

	autofree char *name = output_name(outputs->recording, stamp);
	cleanup(destination_free) struct destination now;
	struct error *error = destination_reopen(&now, first) ?: destination_create(&now, name, fd);

	if (!error)
		return NULL;
	/* The file is tried again when the period is written, and a failure is reported then. */
	error_free(error);
	return destination_create_scratch(fd);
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

/* What to write: either a report or a comparison. */
struct subject {
	const struct report *report;
	const struct comparison *comparison;
	const char *stamp;
	bool cut_off; /* the recording is incomplete, so it is not listed as written */
};

static struct error *write_output(const struct output *output, const struct subject *subject,
				  const char *name)
{
	const struct format *format = output->format;
	struct error *error = NULL;
	struct staged_output staged;

	TRY(staged_open(&staged, &output->destination, name, format->write ? 0666 : 0600));
	if (!subject->report)
		format->write_comparison(staged.out, subject->comparison);
	else if (format->write)
		error = format->write(staged.out, subject->report);
	else
		error = copy_recording(staged.out, subject->report);
	return staged_close(&staged, error);
}

/* It has been growing in place. If it was refused, moved or deleted meanwhile, it is written anew.
 */
static struct error *finish_recording(const struct output *output, const struct subject *subject,
				      const char *name)
{
	const struct spool *spool = &subject->report->recording->parts.items[0].spool;

	if (spool->rest < 0 && destination_names(&output->destination, name, spool->file))
		return NULL;
	destination_remove_if_empty(&output->destination, name);
	return write_output(output, subject, name);
}

/* A period goes where the path leads by then, as its directory may have been replaced. */
static struct error *deliver(const struct output *output, bool is_recording,
			     const struct subject *subject, const char *name)
{
	if (!subject->report || !subject->stamp)
		return is_recording ? NULL : write_output(output, subject, name);

	cleanup(destination_free) struct destination now;

	TRY(destination_reopen(&now, &output->destination));

	struct output present = { output->format, now };

	return is_recording ? finish_recording(&present, subject, name)
			    : write_output(&present, subject, name);
}

/* Sets `written` to a list of the files, or leaves it NULL. */
static struct error *write_all(const struct outputs *outputs, const struct subject *subject,
			       char **written)
{
	struct error *error = NULL;

	vec_each(output, &outputs->list) {
		const struct destination *destination = &output->destination;
		autofree char *name = output_name(output, subject->stamp);
		struct error *failure =
			deliver(output, output == outputs->recording, subject, name);
		bool cut_off = output == outputs->recording && subject->cut_off;

		if (!failure && !cut_off && destination->stream < 0) {
			autofree char *earlier = *written;
			autofree char *list =
				xasprintf("%s%s%.*s%s", earlier ?: "", earlier ? ", " : "",
					  (int)(destination->name - destination->path),
					  destination->path, name);

			*written = text_clean(list, strlen(list));
		}
		error = error_first(error, failure);
	}
	return error;
}

struct error *outputs_write(const struct outputs *outputs, const struct recording *recording,
			    const struct view *view, const char *stamp)
{
	cleanup(report_free) struct report report;
	bool with_flame = false;
	autofree char *written = NULL;

	vec_each(output, &outputs->list)
		with_flame |= format_uses_flame(output->format);
	TRY(report_init(&report, recording, view, with_flame));

	struct error *error = write_all(
		outputs, &(struct subject){ &report, NULL, stamp, !report.mark.final }, &written);

	error = error_first(error, push_report(outputs->push, &report));
	if (stamp) {
		if (report.mark.lost_records)
			log_warning("%s lost in this period",
				    units_counted(report.mark.lost_records, "record").text);
		if (report.mark.skipped_hooks || report.mark.unseen_wakeups)
			log_warning("the kernel skipped offcpu's hooks %s in this period",
				    units_counted(report.mark.skipped_hooks +
							  report.mark.unseen_wakeups,
						  "time")
					    .text);
		if (written)
			log_info("wrote %s", written);
		if (!error && !report.mark.final)
			return error_new("the period %s is incomplete", stamp);
		return error;
	}
	summary_write_text(stderr, &report);
	screen_paragraph(stderr, "Wrote ", written ?: "");
	return error;
}

struct error *outputs_write_comparison(const struct outputs *outputs,
				       const struct comparison *comparison)
{
	autofree char *written = NULL;
	struct error *error =
		write_all(outputs, &(struct subject){ .comparison = comparison }, &written);

	comparison_write_text(stderr, comparison);
	screen_paragraph(stderr, "Wrote ", written ?: "");
	return error;
}
