#include "export/phrases.h"

#include <time.h>

#include "analysis/known_names.h"
#include "base/text.h"
#include "base/units.h"
#include "export/brief.h"
#include "export/route_text.h"
#include "profile/rounding.h"

/* A smaller share of a wait is no cause or object worth naming. */
#define LEAST_SHARE 0.1
/* A cause with this much is named even where room is short. */
#define MAJOR_SHARE 0.25
#define TOLD_CAUSES 3
#define TOLD_OBJECTS 3

/* Any one name fits on a wrapped line, with its share. */
static size_t name_columns(const struct teller *teller)
{
	return teller->columns - 15;
}

static struct detail *add_detail(struct told *told, char *text, bool optional)
{
	return vec_push(&told->details, (struct detail){ text, .optional = optional });
}

/* A cause counts only while the finding that it explains lasted. */
static struct spot cause_spot(const struct cause *cause, const struct told *told)
{
	return (struct spot){ cause->reason == REASON_NONE ? SPOT_UNDER : SPOT_GROUP,
			      &cause->stack,
			      cause->group,
			      cause->reason,
			      cause->object,
			      .from_ns = told->spot.from_ns,
			      .to_ns = told->spot.to_ns };
}

char *phrase_threads(const struct teller *teller, uint32_t group, size_t threads)
{
	const char *name = report_group(teller->report, group);

	return threads > 1 ? xasprintf("%s x%zu", name, threads) : xstrdup(name);
}

static const char *doing(enum reason reason)
{
	static const char *const phrases[REASON_COUNT] = {
		[REASON_NONE] = "runs",
		[REASON_FUTEX] = "waits on a futex",
		[REASON_TIMER] = "sleeps",
		[REASON_POLL] = "waits in poll",
		[REASON_DISK] = "waits for the disk",
		[REASON_NETWORK] = "waits for the network",
		[REASON_PIPE] = "waits on a pipe",
		[REASON_CHILD] = "waits for a child",
		[REASON_SIGNAL] = "waits for a signal",
		[REASON_PAGE_FAULT] = "waits in a page fault",
		[REASON_MEMORY] = "waits for memory to be freed",
		[REASON_KERNEL_LOCK] = "waits for a kernel lock",
		[REASON_FILE_LOCK] = "waits for a file lock",
		[REASON_GIL] = "waits for the GIL",
		[REASON_JVM_PAUSE] = "waits out a GC or other JVM pause",
		[REASON_STOPPED] = "is stopped",
		[REASON_PREEMPTED] = "waits for a CPU, preempted",
		[REASON_WOKEN] = "waits for a CPU once woken",
		[REASON_THROTTLED] = "is throttled by its cgroup's CPU limit",
		[REASON_OTHER] = "waits",
	};

	return phrases[reason];
}

static char *object_name(const struct teller *teller, const struct object *object)
{
	const char *name = report_text(teller->report, object->name);

	return object->kind == OBJECT_PIPE || object->kind == OBJECT_CHILD
		       ? brief_command(name, name_columns(teller))
		       : brief_name(name, name_columns(teller));
}

static const char *preposition(const struct object *object)
{
	return object->kind == OBJECT_TASK ? "behind" : "on";
}

/* What a futex stands for, if the functions that are shown with it say so. */
static const char *doing_on_futex(const struct recording *recording, const struct route *stack)
{
	uint32_t traits = 0;

	for (uint32_t i = 0; stack && i < stack->count; i++) {
		const struct frame *frame = &recording->frames.items[stack->steps[i].frame];
		uint32_t nth = stack->steps[i].nth;

		if (nth < frame->name_count)
			traits |= known_names_traits(
				frame->kind,
				recording_text(
					recording,
					recording->names.items[frame->first_name + nth].function));
	}
	if (traits & TRAIT_QUEUE)
		return "waits to take from a queue";
	if (traits & TRAIT_JOIN)
		return "waits for a thread to end";
	if (traits & TRAIT_REQUEST)
		return "waits for a result or its turn";
	if (traits & TRAIT_PARKED && !(traits & TRAIT_GUARD))
		return doing(REASON_FUTEX);
	if (traits & (TRAIT_CONDITION | TRAIT_GUARD))
		return "waits on a condition";
	return traits & TRAIT_SEMAPHORE ? "waits on a semaphore" : doing(REASON_FUTEX);
}

char *phrase_doing(const struct teller *teller, enum reason reason, bool lock, uint32_t id,
		   const struct route *stack)
{
	const struct object *object = recording_object(teller->report->recording, id);
	autofree char *name = object_name(teller, object);
	bool user_lock = lock && (reason == REASON_FUTEX || reason == REASON_POLL);
	const char *words = user_lock ? "waits for a lock" : doing(reason);

	if (!strcmp(name, GIL_NAME) && object->kind == OBJECT_LOCK)
		return xstrdup(doing(REASON_GIL));
	if (!*name && reason == REASON_FUTEX && !lock)
		return xstrdup(doing_on_futex(teller->report->recording, stack));
	if (!*name || reason == REASON_GIL)
		return xstrdup(words);
	if (object->kind == OBJECT_LOCK && lock && text_starts(name, "lock#"))
		return xasprintf("waits for %s", name);
	if (object->kind == OBJECT_LOCK)
		return xasprintf(lock ? "waits for the lock %s" : "waits on %s", name);
	if (object->kind == OBJECT_PEER)
		return xasprintf("waits for the peer %s", name);
	if (object->kind == OBJECT_CHILD)
		return xasprintf("waits for its child %s", name);
	if (object->kind == OBJECT_PIPE && object->pid)
		return xasprintf("waits on a pipe for %s", name);
	return xasprintf("%s %s %s", words, preposition(object), name);
}

static char *with_stack(const struct teller *teller, const char *words, const char *link,
			const struct route *stack, size_t taken)
{
	if (!stack->count)
		return xstrdup(words);

	autofree char *start = xasprintf("%s%s%s ", words, *words ? " " : "", link);
	autofree char *text = route_brief(
		teller->report->recording, stack, teller->report->view->lines, teller->joint,
		minus_or_zero(teller->columns, PROSE_INDENT + taken + text_columns(start)),
		name_columns(teller));

	return xasprintf("%s%s", start, text);
}

char *phrase_in(const struct teller *teller, const char *words, const struct route *stack,
		size_t taken)
{
	return with_stack(teller, words, "in", stack, taken);
}

/* A running cause includes all that its function calls, unlike the top running functions. */
static char *with_cause(const struct teller *teller, const char *words, const struct cause *cause)
{
	return with_stack(teller, words, cause->reason == REASON_NONE ? "under" : "in",
			  &cause->stack, 0);
}

char *phrase_amount(double ns, double whole_ns, bool estimated)
{
	return xasprintf("%s, %s%s", units_share(ns, whole_ns).text, estimated ? "~" : "",
			 units_duration(ns).text);
}

/* Estimates are kept in order: no quantile is above the maximum, nor that above the total. */
char *phrase_figures(const struct site *site)
{
	const char *about = site->estimated ? "~" : "";
	uint64_t waits = MAX(round_weight(site->waits), 1);
	double max_ns = MIN((double)site->max_ns, site->ns);

	if (!site->max_ns)
		return xstrdup("no wait was kept");
	if (site->waits <= 0)
		return xstrdup("began in an earlier period");
	if (waits == 1)
		return xasprintf("%s1 wait", about);
	return xasprintf("%s%s, median %s%s, p99 %s%s, max %s%s", about,
			 units_counted(waits, "wait").text, about,
			 units_duration(MIN((double)site->median_ns, max_ns)).text, about,
			 units_duration(MIN((double)site->p99_ns, max_ns)).text, about,
			 units_duration(max_ns).text);
}

/* The quantiles are of all the site's waits, and mislead if many were on other objects. */
char *phrase_figures_of_main_object(const struct site *site)
{
	const struct object_total *total = &site->objects.largest.items[0];
	uint64_t waits = round_weight(total->waits),
		 others = round_weight(MAX(site->waits - total->waits, 0));

	if (!waits || others <= waits / 4 || site->objects.count == 1)
		return phrase_figures(site);
	return xasprintf("%s%s of %s on average, and %s for others", site->estimated ? "~" : "",
			 units_counted(waits, "wait").text,
			 units_duration(total->ns / (double)waits).text, units_count(others).text);
}

char *phrase_time(const struct teller *teller, int64_t at_ns)
{
	uint64_t unix_ns = report_unix_ns(teller->report, at_ns);
	time_t at = (time_t)(unix_ns / NS_PER_S);
	time_t began = (time_t)(report_unix_ns(teller->report, 0) / NS_PER_S);
	struct tm local = { 0 }, first = { 0 };
	char text[64] = "";

	localtime_r(&at, &local);
	localtime_r(&began, &first);
	if (local.tm_year == first.tm_year && local.tm_yday == first.tm_yday)
		strftime(text, sizeof(text), "%H:%M:%S", &local);
	else
		strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S", &local);
	return xasprintf("%s.%03u", text, (unsigned int)(unix_ns % NS_PER_S / NS_PER_MS));
}

/* The innermost function of the program's own, or else the call that waited. */
static char *idle_place(const struct teller *teller, const struct site *site)
{
	struct route place = { MIN(site->stack.count, 1), .steps[0] = site->stack.steps[0] };
	autofree char *threads = phrase_threads(teller, site->group, site->threads);

	for (uint32_t i = site->stack.count; i--;)
		if (site->stack.steps[i].role == ROLE_OWN)
			place.steps[0] = site->stack.steps[i];

	autofree char *text = phrase_in(teller, threads, &place, 0);

	return xasprintf("%s (%s)", text, units_duration(site->ns).text);
}

char *phrase_idle(const struct teller *teller)
{
	const struct tally *tally = &teller->report->tally;
	double idle_ns = tally->idle_ns + tally->hidden_ns;
	const struct site *largest[2];
	size_t count = 0;

	if (idle_ns <= 0)
		return NULL;
	vec_each(site, &teller->report->findings.sites)
		if (site->idle && count < ARRAY_SIZE(largest))
			largest[count++] = site;

	autofree char *first = count > 0 ? idle_place(teller, largest[0]) : NULL;
	autofree char *second = count > 1 ? idle_place(teller, largest[1]) : NULL;

	return xasprintf("%s (%s of all threads' time) waiting for work%s%s%s%s",
			 units_duration(idle_ns).text,
			 units_share(idle_ns, tally->total_ns + tally->hidden_ns).text,
			 first ? ": " : ", hidden", first ?: "", second ? "; " : "", second ?: "");
}

void tell_stack(const struct teller *teller, struct told *told)
{
	if (told->spot.stack->count)
		add_detail(told, phrase_in(teller, "", told->spot.stack, 0), false)->spot =
			told->spot;
}

void tell_objects(const struct teller *teller, const struct site *site, struct told *told)
{
	autofree char *text = NULL;
	size_t listed = 0;

	vec_each(total, &site->objects.largest) {
		if (listed == TOLD_OBJECTS || (listed && total->ns < LEAST_SHARE / 2 * site->ns))
			break;

		const struct object *object =
			recording_object(teller->report->recording, total->object);
		autofree char *name = object_name(teller, object), *before = text;

		text = xasprintf("%s%s %s (%s)", before ?: preposition(object), listed ? "," : "",
				 name, units_share(total->ns, site->ns).text);
		listed++;
	}
	if (listed < site->objects.count)
		add_detail(told,
			   xasprintf("%s and %s more", text,
				     units_count(site->objects.count - listed).text),
			   false);
	else if (listed)
		add_detail(told, take(text), false);
}

void tell_holder(const struct teller *teller, struct holder holder, uint32_t object, bool ended,
		 struct told *told)
{
	bool of_file = recording_object(teller->report->recording, object)->kind == OBJECT_FILE;
	autofree char *name = brief_command(report_thread_name(teller->report, holder.name),
					    name_columns(teller));

	if (holder.tid)
		add_detail(told,
			   xasprintf("held by %s (%s %u)%s", name, of_file ? "pid" : "tid",
				     holder.tid,
				     ended ? ", which exited without releasing it" : ""),
			   false);
}

static char *cause_share(const struct causes *causes, const struct cause *cause)
{
	return xasprintf("%s%s", causes->estimated ? "~" : "",
			 units_share(MIN(cause->share, 1), 1).text);
}

bool tell_causes(const struct teller *teller, const struct causes *causes, struct told *told)
{
	size_t listed = 0;

	vec_each(cause, &causes->largest) {
		if (cause->is_self || cause->share < LEAST_SHARE || listed == TOLD_CAUSES)
			continue;

		autofree char *share = cause_share(causes, cause);
		autofree char *action =
			phrase_doing(teller, cause->reason, false, cause->object, &cause->stack);
		autofree char *words =
			xasprintf("cause (%s): %s %s", share,
				  report_group(teller->report, cause->group), action);

		add_detail(told, with_cause(teller, words, cause),
			   listed++ && cause->share < MAJOR_SHARE)
			->spot = cause_spot(cause, told);
	}
	return listed;
}

void tell_activity(const struct teller *teller, const struct causes *causes, struct told *told)
{
	vec_each(cause, &causes->largest) {
		if (told->details.count && cause->share < MAJOR_SHARE)
			break;

		autofree char *share = cause_share(causes, cause);
		autofree char *action =
			phrase_doing(teller, cause->reason, false, cause->object, &cause->stack);
		autofree char *words = xasprintf("%s of that it %s", share, action);
		struct spot *spot = &add_detail(told, with_cause(teller, words, cause), true)->spot;

		*spot = cause_spot(cause, told);
		spot->pid = told->spot.pid;
	}
}

/* The walk ends at the last thread of a chain, but the fix is often in the first. */
bool tell_go_between(const struct teller *teller, const struct site *site, struct told *told)
{
	const struct chain_link *link = &site->chain[0];

	if (!site->chain_length || !site->causes.largest.count || link->reason == REASON_NONE ||
	    link->share < MAJOR_SHARE || link->group == site->causes.largest.items[0].group)
		return false;

	autofree char *action = phrase_doing(teller, link->reason, false, NO_OBJECT, &link->stack);
	autofree char *words = xasprintf("by way of %s, which meanwhile %s",
					 report_group(teller->report, link->group), action);

	add_detail(told, phrase_in(teller, words, &link->stack, 0), false)->spot =
		(struct spot){ SPOT_GROUP, &link->stack, link->group, .reason = link->reason };
	return true;
}

/* The reason already says as much as an interrupt's name. */
void tell_waker(const struct teller *teller, const struct site *site, bool optional,
		struct told *told)
{
	if (!site->waker || text_starts(site->waker, "[irq") || site->waker_share < LEAST_SHARE)
		return;

	autofree char *words = site->waker_share < 1 - LEAST_SHARE
				       ? xasprintf("woken by %s (%s)", site->waker,
						   units_share(site->waker_share, 1).text)
				       : xasprintf("woken by %s", site->waker);

	add_detail(told, phrase_in(teller, words, &site->waker_stack, 0), optional)->spot =
		spot_of_waker(site);
}

void told_free(struct told *told)
{
	vec_each(detail, &told->details)
		free(detail->text);
	vec_free(&told->details);
	free(told->amount);
	free(told->headline);
	free(told->figures);
}
