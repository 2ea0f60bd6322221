/* Goroutines, from a recording's entries to the summary. Each story has 10 polls in a second. */
#include "story.h"

#define POLLS 10
#define ROOT "runtime.goexit;"
#define CONNECTION ROOT "net/http.(*conn).serve;"
#define HANDLER CONNECTION "net/http.serverHandler.ServeHTTP;main.handle;"
#define PARKED ";runtime.gopark"
#define RECEIVE ";runtime.chanrecv1;runtime.chanrecv" PARKED
#define RANGE ";runtime.chanrecv2;runtime.chanrecv" PARKED
#define SEND ";runtime.chansend1;runtime.chansend" PARKED
#define SELECT ";runtime.selectgo" PARKED
#define SLEEP ";time.Sleep" PARKED
#define LOCK ";sync.(*Mutex).Lock;sync.runtime_SemacquireMutex" PARKED
#define READ \
	";net.(*conn).Read;internal/poll.(*pollDesc).waitRead;internal/poll.(*pollDesc).wait" PARKED
#define ACCEPT ";internal/poll.(*FD).Accept;internal/poll.(*pollDesc).wait" PARKED

struct crowd {
	const char *stack;
	uint64_t count;
	bool idle;
	enum evidence why;
	const char *creator;
	uint64_t born; /* at each poll */
	bool still;
	enum object_kind object;
};

static void add_crowds(struct story *story, const struct crowd *crowds, size_t count)
{
	struct recorder *recorder = story->recorder;
	uint32_t thread = story_thread(story, "shop");
	autofree struct task_sample *samples = xcalloc(count, sizeof(*samples));

	for (size_t i = 0; i < count; i++) {
		const struct crowd *crowd = &crowds[i];
		struct object object = { crowd->object, .name = recorder_string(recorder, "h:80") };

		samples[i] = (struct task_sample){
			.thread = thread,
			.stack = synthetic_stack(recorder, crowd->stack),
			.creator = synthetic_stack(recorder, crowd->creator ?: "main.main"),
			.reason = recorder_string(recorder, "parked"),
			.state = STATE_SLEEPING,
			.count = crowd->count,
			.ns = crowd->count * MS(100),
			.arrived = crowd->still ? 0 : MAX(crowd->born, 1),
			.born = crowd->born,
			.object = crowd->object ? recorder_object(recorder, object) : NO_OBJECT,
		};
	}
	for (int poll = 0; poll < POLLS; poll++) {
		for (size_t i = 0; i < count; i++) {
			samples[i].start_ns = MS(100 * poll);
			samples[i].end_ns = MS(100 * (poll + 1));
			recorder_tasks(recorder, samples[i]);
		}
	}
	story_wait(story, thread, "runtime.stopm;runtime.notesleep;futex_wait_[k]", 0, 1000,
		   (struct sample){ 0 });
}

static void assert_verdicts(const struct crowd *crowds, size_t count)
{
	cleanup(story_free) struct story story;

	story_begin(&story);
	add_crowds(&story, crowds, count);
	story_end(&story, 1000);
	for (size_t i = 0; i < count; i++) {
		struct wait_verdict verdict = story.report.judge.tasks.verdicts[i];

		if (verdict.idle != crowds[i].idle || verdict.why != crowds[i].why)
			fail_msg("%s: %s by %s", crowds[i].stack, verdict.idle ? "idle" : "real",
				 evidence_name(verdict.why));
	}
}

#define CROWDS(...) \
	(const struct crowd[]){ __VA_ARGS__ }, ARRAY_SIZE(((const struct crowd[]){ __VA_ARGS__ }))
#define IS_IDLE(evidence) .idle = true, .why = EVIDENCE_##evidence
#define IS_REAL(evidence) .idle = false, .why = EVIDENCE_##evidence

TEST(the_runtimes_and_the_servers_own_goroutines_are_idle)
{
	assert_verdicts(CROWDS(
		{ ROOT "runtime.gcBgMarkWorker" PARKED, 8, IS_IDLE(NAME) },
		{ ROOT "runtime.main;main.main;net/http.Serve" ACCEPT, 1, IS_IDLE(OBJECT) },
		{ CONNECTION "net/http.(*conn).readRequest" READ, 90, IS_IDLE(NAME) },
		{ ROOT "net/http.(*connReader).backgroundRead" READ, 9, IS_IDLE(NAME), .born = 9 },
		{ ROOT "net/http.(*persistConn).readLoop" READ, 2, IS_IDLE(NAME),
		  .object = OBJECT_PEER },
		{ ROOT "database/sql.(*DB).connectionOpener" SELECT, 1, IS_IDLE(NAME) },
		{ ROOT "main.tick" SLEEP, 1, IS_IDLE(NAME) },
		{ ROOT "main.watch" SELECT, 1, IS_IDLE(PLACE) }));
}

TEST(whatever_a_handler_waits_for_is_real)
{
	assert_verdicts(
		CROWDS({ HANDLER "main.a" LOCK, 7, IS_REAL(OBJECT) },
		       { HANDLER "main.b" SEND, 7, IS_REAL(OBJECT) },
		       { HANDLER "main.c" RANGE, 7, IS_REAL(PLACE), .still = true },
		       { HANDLER "database/sql.(*DB).conn" SELECT, 7, IS_REAL(OBJECT) },
		       { HANDLER "main.e;sync.(*WaitGroup).Wait" PARKED, 1, IS_REAL(PLACE) },
		       { HANDLER "main.upload" READ, 1, IS_REAL(PLACE), .object = OBJECT_CLIENT },
		       { CONNECTION "net/http/httputil.(*ReverseProxy).ServeHTTP" READ, 1,
			 IS_REAL(PLACE) }));
}

TEST(a_workers_home_is_idle_and_the_same_wait_inside_its_work_is_not)
{
	assert_verdicts(CROWDS({ ROOT "main.work" RECEIVE, 30, IS_IDLE(PLACE) },
			       { ROOT "main.work;main.ask" RECEIVE, 2, IS_REAL(PLACE) },
			       { ROOT "main.work" SLEEP, 2, IS_REAL(PLACE) },
			       { ROOT "main.run.func1;main.drain" RANGE, 5, IS_IDLE(PLACE) }));
}

TEST(without_a_home_a_wait_stays_visible)
{
	assert_verdicts(
		CROWDS({ ROOT "main.saturated;main.ask" RECEIVE, 8, IS_REAL(NONE) },
		       { ROOT "main.run.func1;main.token" SELECT, 6, IS_REAL(NONE) },
		       { ROOT "main.run.func1;main.use" SLEEP, 2, IS_REAL(NONE) },
		       { ROOT "main.fan" RECEIVE, 4, IS_REAL(PLACE), .born = 4 },
		       { ROOT "main.a;main.b;main.c" SELECT, 3, IS_IDLE(PLACE), .still = true }));
}

TEST(a_connections_next_request_is_idle_and_a_backends_reply_is_not)
{
	assert_verdicts(CROWDS(
		{ ROOT "main.listen" ACCEPT, 1, IS_IDLE(OBJECT) },
		{ ROOT "main.talk" READ, 50, IS_IDLE(PLACE), .creator = "main.listen" },
		{ ROOT "main.talk;main.ask" READ, 5, IS_REAL(PLACE), .creator = "main.listen" },
		{ ROOT "main.poll" READ, 1, IS_REAL(NONE) },
		{ ROOT "main.x;main.y" READ, 9, IS_IDLE(OBJECT), .object = OBJECT_CLIENT },
		{ ROOT "main.z" READ, 9, IS_REAL(OBJECT), .object = OBJECT_PEER }));
}

static const struct task_findings *tell_of_shop(struct story *story, struct view view)
{
	story_begin(story);
	story->view = view;
	add_crowds(story, CROWDS({ HANDLER "main.a" LOCK, .count = 7 },
				 { ROOT "main.work" RANGE, .count = 100 }));
	return &story_end(story, 1000)->tasks;
}

TEST(their_time_is_kept_apart_from_the_threads)
{
	cleanup(story_free) struct story story;
	const struct task_findings *tasks = tell_of_shop(&story, VIEW_OF_EVERYTHING);

	assert_int_equal(story.report.tally.total_ns, MS(1000));
	assert_int_equal(tasks->ns, MS(107000));
	assert_int_equal(tasks->idle_ns, MS(100000));
	assert_int_equal(tasks->sites.items[1].most, 7);
	assert_route(&story, &tasks->sites.items[1].stack,
		     "sync.(*Mutex).Lock < main.a < main.handle");
}

TEST(a_window_cuts_through_polls_and_idle_ones_can_be_hidden)
{
	cleanup(story_free) struct story story;
	struct view view = VIEW_OF_EVERYTHING;

	view.tasks = view.hide_idle = true;
	view.from_ns = MS(250);
	view.to_ns = MS(475);

	const struct task_findings *tasks = tell_of_shop(&story, view);

	assert_float_equal(story.report.tally.total_ns / 1e6, 7 * 225, 0.01);
	assert_float_equal(story.report.tally.estimated_ns / 1e6, 7 * 225, 0.01);
	assert_float_equal(tasks->hidden_ns / 1e6, 100 * 225, 0.01);
	assert_int_equal(tasks->sites.count, 1);
}

TEST(the_user_rules_by_frame_reason_or_creator)
{
	const char *globs[] = { "main.handle", "[parked]", "main.main" };

	for (size_t i = 0; i < ARRAY_SIZE(globs); i++) {
		cleanup(story_free) struct story story;
		struct view view = VIEW_OF_EVERYTHING;

		view.idle.items = &globs[i];
		view.idle.count = 1;

		const struct task_findings *tasks = tell_of_shop(&story, view);

		assert_int_equal(tasks->idle_ns, tasks->ns);
		assert_int_equal(tasks->sites.items[1].why, EVIDENCE_USER);
	}
}

TEST(merged_recordings_share_their_sites)
{
	cleanup(recording_free) struct recording recording;
	cleanup(report_free) struct report report;
	struct view view = VIEW_OF_EVERYTHING;

	recording_init(&recording);
	for (uint64_t count = 2; count <= 3; count++) {
		struct story story;

		story_begin(&story);
		add_crowds(&story, CROWDS({ HANDLER "main.a" LOCK, .count = count }));
		recorder_mark(story.recorder, (struct mark){ MS(1000), .final = true });
		assert_ok(
			recording_load(&recording, recorder_close(story.recorder), "part", false));
		recording.parts.items[count - 2].info.began_unix_ns = count * 10 * NS_PER_S;
	}
	recording_lay_out(&recording);
	view.from_ns = MS(500);
	assert_ok(report_init(&report, &recording, &view, false));
	report_await_findings(&report);
	assert_int_equal(report.findings.tasks.sites.count, 1);
	assert_int_equal(report.findings.tasks.ns, MS(2 * 500 + 3 * 1000));
	assert_int_equal(report.findings.tasks.sites.items[0].most, 3);
}

TEST(the_summary_tells_of_goroutines_and_not_of_idle_threads)
{
	cleanup(story_free) struct story story;

	tell_of_shop(&story, VIEW_OF_EVERYTHING);

	autofree char *text = story_summary(&story);

	assert_non_null(strstr(text, "~7.00 s: 7.0 goroutines waiting for a mutex"));
	assert_non_null(strstr(text, "Idle: ~100 goroutines waiting for work"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_runtimes_and_the_servers_own_goroutines_are_idle),
		cmocka_unit_test(whatever_a_handler_waits_for_is_real),
		cmocka_unit_test(a_workers_home_is_idle_and_the_same_wait_inside_its_work_is_not),
		cmocka_unit_test(without_a_home_a_wait_stays_visible),
		cmocka_unit_test(a_connections_next_request_is_idle_and_a_backends_reply_is_not),
		cmocka_unit_test(their_time_is_kept_apart_from_the_threads),
		cmocka_unit_test(a_window_cuts_through_polls_and_idle_ones_can_be_hidden),
		cmocka_unit_test(the_user_rules_by_frame_reason_or_creator),
		cmocka_unit_test(merged_recordings_share_their_sites),
		cmocka_unit_test(the_summary_tells_of_goroutines_and_not_of_idle_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
