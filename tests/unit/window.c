/* Times by the clock, on the timelines of recordings. */
#include "profile/window.h"
#include "support.h"

#define HOUR_S 3600
/* 2026-12-25 23:00:00 UTC, which is midnight in the zone below. */
#define MIDNIGHT_S 1798239600
/* 2026-10-25 01:00:00 UTC, when that zone's clocks go back from 03:00 to 02:00. */
#define CHANGE_S 1792890000
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"

/* `parts` has the start and length of each in seconds, and ends in 0. */
static struct error *place(const int64_t *parts, const char *from, const char *to,
			   struct view *view)
{
	cleanup(recording_free) struct recording recording;

	recording_init(&recording);
	for (; *parts; parts += 2)
		vec_push(&recording.parts,
			 (struct part){ xstrdup("a.data"), SPOOL_NONE,
					.info.began_unix_ns = parts[0] * NS_PER_S,
					.duration_ns = parts[1] * (int64_t)NS_PER_S });
	recording_lay_out(&recording);
	*view = VIEW_OF_EVERYTHING;
	TRY(moment_parse("--from", from, &view->from_moment));
	if (to)
		TRY(moment_parse("--to", to, &view->to_moment));
	return window_place(view, &recording);
}

static void assert_window(const int64_t *parts, const char *from, const char *to, int64_t from_ms,
			  int64_t to_ms)
{
	struct view view;

	assert_ok(place(parts, from, to, &view));
	assert_int_equal(view.from_ns, from_ms * NS_PER_MS);
	assert_int_equal(view.to_ns, to ? to_ms * NS_PER_MS : INT64_MAX);
}

static void assert_refused(const int64_t *parts, const char *from, const char *to,
			   const char *words)
{
	struct view view;
	struct error *error = place(parts, from, to, &view);

	assert_non_null(error);
	if (!strstr(error->message, words))
		fail_msg("%s", error->message);
	error_free(error);
}

static const int64_t over_midnight[] = { MIDNIGHT_S - 10, 20, 0 };

static void every_spelling_gives_the_same_instant(void **state __attribute__((unused)))
{
	static const char *const spellings[] = {
		"00:00:02.250",
		"0:00:02,25",
		" 00:00:02.25 CET ",
		"23:00:02.250Z",
		"23:00:02.250 utc",
		"2026-12-26 00:00:02.250",
		"2026-12-26T00:00:02.250000000+01:00",
		"2026-12-25 23:00:02.250 UTC",
		"2026-12-25 17:30:02.250 -0530",
		"20261225T230002.250Z",
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		assert_true(moment_is_meant(spellings[i]));
		assert_window(over_midnight, spellings[i], NULL, 12250, 0);
	}
}

static void what_is_no_time_is_refused(void **state __attribute__((unused)))
{
	static const char *const texts[] = {
		"24:00",   "14:",	 "14:03.5",	     "14:03 PST",
		"2:03 pm", "2026-12-25", "2026-02-30 14:03", "9999-01-01 14:03"
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_refused(over_midnight, texts[i], NULL, "is not a time");
}

static void a_time_of_day_finds_its_day(void **state __attribute__((unused)))
{
	const int64_t two_days[] = { MIDNIGHT_S, 48L * HOUR_S, 0 };

	assert_window(over_midnight, "23:59:55", "00:00:05", 5000, 15000);
	assert_window(over_midnight, "23:59", "00:01", 0, 20000);
	assert_refused(over_midnight, "00:00:05", "23:59:55", "--to is earlier");
	assert_refused(over_midnight, "00:01", NULL,
		       "covers 2026-12-25 23:59:50.000 +0100 to 2026-12-26 00:00:10.000 +0100");
	assert_refused(two_days, "14:03", NULL, "more than once");
	assert_window(two_days, "2026-12-27 00:00", NULL, 24000L * HOUR_S, 0);
}

static void a_repeated_hour_needs_its_zone(void **state __attribute__((unused)))
{
	const int64_t both[] = { CHANGE_S - HOUR_S, 2L * HOUR_S, 0 },
		      later[] = { CHANGE_S, HOUR_S, 0 };

	assert_refused(both, "2026-10-25 02:30", NULL, "more than once");
	assert_window(both, "02:30 CEST", "02:30 CET", 500L * HOUR_S, 1500L * HOUR_S);
	assert_window(later, "02:30", NULL, 500L * HOUR_S, 0);
}

static void gaps_between_recordings_are_closed(void **state __attribute__((unused)))
{
	const int64_t parts[] = { MIDNIGHT_S + 25L * HOUR_S, 10, MIDNIGHT_S, 10, 0 };

	assert_window(parts, "00:00:04", "01:00:03", 4000, 13000);
	assert_window(parts, "12:00", NULL, 10000, 0);
	assert_refused(parts, "12:00", "13:00", "nothing was recorded");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_gives_the_same_instant),
		cmocka_unit_test(what_is_no_time_is_refused),
		cmocka_unit_test(a_time_of_day_finds_its_day),
		cmocka_unit_test(a_repeated_hour_needs_its_zone),
		cmocka_unit_test(gaps_between_recordings_are_closed),
	};

	setenv("TZ", ZONE, 1);
	tzset();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
