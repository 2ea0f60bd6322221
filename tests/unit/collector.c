/* Replays scripted messages through the collector, and reads back what it recorded. */
#include "collect/collector.h"

#include <sys/mman.h>

#include "recording/recording.h"
#include "replay.h"
#include "support.h"

#define START_NS (1000 * NS_PER_MS)
#define MS(count) ((count)*NS_PER_MS)
#define AT(ms) (START_NS + MS(ms))

static struct capture capture;
static struct collector *collector;
static struct recording recording;
static VEC(struct sample) samples;
static volatile int calls;

static __attribute__((noinline)) void in_first_place(void)
{
	calls += 1;
}

static __attribute__((noinline)) void in_second_place(void)
{
	calls += 2;
}

static void ignore_warning(__attribute__((unused)) const char *warning)
{
}

static void begin(void)
{
	struct recorder *recorder = recorder_new(memfd_create("recording", MFD_CLOEXEC));

	recorder_info(recorder, (struct run_info){ .event_count = 1 });
	collector_begin(collector, recorder);
}

/* Threads 1 and 2 are running when the recording starts. */
static void start(enum resume_hook hook)
{
	struct collector_options options = { &(struct target){ .selection = SELECT_PROCESSES }, 64,
					     .warn = ignore_warning };

	capture = (struct capture){ .now_ns = START_NS, .resume_hook = hook };
	capture.sampler.sampling.stack_bytes = REPLAY_STACK_BYTES;
	for (uint64_t key = 1; key <= 2; key++)
		replay_report(&capture, key, (struct account){ .since_ns = START_NS }, NULL);
	assert_ok(collector_open(&capture, &options, &collector));
	assert_ok(collector_start(collector));
	begin();
}

static void keep_sample(__attribute__((unused)) void *context, const struct sample *sample)
{
	vec_push(&samples, *sample);
}

static void read_back(struct spool spool)
{
	recording_free(&recording);
	recording_init(&recording);
	samples.count = 0;
	assert_ok(recording_add(&recording, spool, "the recording"));
	assert_ok(recording_each_sample(&recording, keep_sample, NULL));
	assert_true(recording.parts.items[0].mark.final);
}

static void end(uint64_t when_ns)
{
	struct recorder *recorder;

	assert_ok(collector_end(collector, when_ns, ENDING_DURATION));
	/*
	 * The scripted clock stands still while the inspector works, so that it never seems hung.
	 */
	capture.now_ns += MS(20);
	while (!(recorder = collector_take_finished(collector))) {
		usleep(100);
		collector_read(collector);
	}
	read_back(recorder_close(recorder));
}

static int clean_up(__attribute__((unused)) void **state)
{
	collector_free(take(collector));
	merge_free(&capture.messages);
	vec_free(&capture.reports);
	return 0;
}

static struct wait_record sleep_of(uint64_t key, uint64_t start_ns, uint64_t end_ns)
{
	return (struct wait_record){ .head = replay_head(RECORD_WAIT, key),
				     .start_ns = start_ns,
				     .woken_ns = end_ns,
				     .end_ns = end_ns,
				     .state = STATE_SLEEPING };
}

static void send_sleep(uint64_t key, uint64_t start_ns, uint64_t end_ns, void (*function)(void))
{
	replay_send(&capture, end_ns, sleep_of(key, start_ns, end_ns));
	replay_send(&capture, end_ns, replay_stacks(RECORD_STACKS, key, start_ns, function));
}

/* From now on, cuts find thread 1 asleep in that function, and thread 2 running. */
static void report_asleep(uint64_t since_ns, void (*function)(void))
{
	capture.reports.count = 0;
	replay_report(&capture, 1,
		      (struct account){ .since_ns = since_ns,
					.state = STATE_SLEEPING,
					.waits = 1,
					.ns[STATE_RUNNING] = since_ns - START_NS },
		      function);
	replay_report(&capture, 2, (struct account){ .since_ns = START_NS }, NULL);
}

static const char *leaf(uint32_t stack)
{
	return recording_function(&recording, recording_leaf(&recording, stack));
}

static const struct thread *thread_of(uint64_t key)
{
	vec_each(thread, &recording.threads)
		if (thread->identity == key)
			return thread;
	fail_msg("thread %d is not in the recording", (int)key);
	abort();
}

static const struct thread_status *status_of(uint64_t key)
{
	return &thread_of(key)->last;
}

static const char *command_of(uint64_t key)
{
	return recording_text(&recording, thread_of(key)->command);
}

TEST(a_wait_gets_its_stack_and_its_wakers)
{
	struct stacks_record waker = replay_stacks(RECORD_WAKER, 1, AT(10), in_second_place);
	struct wait_record wait = sleep_of(1, AT(10), AT(30));

	start(RESUME_AUTO);
	waker.owner = replay_head(0, 2).thread;
	wait.has_waker = true;
	replay_send(&capture, AT(29), waker);
	replay_send(&capture, AT(30), wait);
	replay_send(&capture, AT(30), replay_stacks(RECORD_STACKS, 1, AT(10), in_first_place));
	end(AT(100));

	assert_int_equal(samples.count, 1);
	assert_int_equal(samples.items[0].start_ns, MS(10));
	assert_int_equal(samples.items[0].end_ns, MS(30));
	assert_string_equal(leaf(samples.items[0].stack), "in_first_place");
	assert_string_equal(leaf(samples.items[0].waker.stack), "in_second_place");
	assert_int_equal(recording.threads.items[samples.items[0].waker.thread].identity, 2);
}

TEST(a_wait_whose_stacks_never_come_is_lost)
{
	start(RESUME_AUTO);
	replay_send(&capture, AT(20), sleep_of(1, AT(10), AT(20)));
	send_sleep(1, AT(30), AT(40), in_first_place);
	end(AT(100));

	assert_int_equal(samples.count, 2);
	assert_string_equal(leaf(samples.items[0].stack), MARKER_LOST);
	assert_string_equal(leaf(samples.items[1].stack), "in_first_place");
}

TEST(without_a_resume_hook_stacks_come_before_their_wait)
{
	start(RESUME_NONE);
	replay_send(&capture, AT(10), replay_stacks(RECORD_STACKS, 1, AT(10), in_second_place));
	replay_send(&capture, AT(20), replay_stacks(RECORD_STACKS, 1, AT(20), in_first_place));
	replay_send(&capture, AT(30), sleep_of(1, AT(20), AT(30)));
	end(AT(100));

	assert_int_equal(samples.count, 1);
	assert_string_equal(leaf(samples.items[0].stack), "in_first_place");
}

TEST(a_wait_across_periods_is_split_and_counted_once)
{
	start(RESUME_AUTO);
	report_asleep(AT(40), in_first_place);
	end(AT(100));
	assert_int_equal(status_of(1)->ns[STATE_RUNNING], MS(40));
	assert_int_equal(status_of(1)->ns[STATE_SLEEPING], MS(60));
	assert_int_equal(status_of(1)->waits, 1);
	assert_int_equal(samples.items[0].flags, WAITED_OPEN);

	begin();
	end(AT(5000));
	assert_int_equal(status_of(1)->ns[STATE_RUNNING], 0);
	assert_int_equal(status_of(1)->ns[STATE_SLEEPING], MS(4900));
	assert_int_equal(status_of(1)->waits, 0);
	assert_int_equal(samples.items[0].flags, WAITED_OPEN | WAITED_EARLIER);
	assert_string_equal(leaf(samples.items[0].stack), "in_first_place");
}

TEST(a_thread_that_wakes_just_after_the_cut_gives_its_own_stack)
{
	start(RESUME_AUTO);
	report_asleep(AT(40), in_second_place);
	send_sleep(1, AT(40), AT(101), in_first_place);
	end(AT(100));

	assert_int_equal(samples.count, 1);
	assert_string_equal(leaf(samples.items[0].stack), "in_first_place");
	assert_int_equal(status_of(1)->ns[STATE_SLEEPING], MS(60));
}

TEST(an_exit_brings_the_last_totals_and_the_lost_time)
{
	struct exit_record gone = { .head = replay_head(RECORD_EXIT, 2),
				    .last = { .since_ns = AT(50),
					      .ns[STATE_RUNNING] = MS(20),
					      .ns[STATE_SLEEPING] = MS(30),
					      .lost_ns[STATE_SLEEPING] = MS(7) } };

	start(RESUME_AUTO);
	replay_send(&capture, AT(50), gone);
	capture.losses.records = 3;
	end(AT(100));

	assert_true(status_of(2)->ended);
	assert_int_equal(status_of(2)->at_ns, MS(50));
	assert_int_equal(status_of(2)->ns[STATE_SLEEPING], MS(30));
	assert_int_equal(samples.count, 1);
	assert_int_equal(samples.items[0].kind, SAMPLE_LOST);
	assert_int_equal(samples.items[0].amount, MS(7));
	assert_int_equal(recording.parts.items[0].mark.lost_records, 3);
}

/* The main thread of a process that has a pid above any real one, so /proc knows nothing of it. */
static struct record_head child_head(enum record_type type, uint64_t key, uint64_t born_ns)
{
	struct record_head head = replay_head(type, key);

	head.thread.pid = head.thread.tid = 1 << 23;
	head.born_ns = born_ns;
	return head;
}

static void send_exec(uint64_t time_ns, struct record_head head, char digit)
{
	struct {
		struct birth_record birth;
		char words[8];
	} exec = { { head, .command_bytes = 6 }, { 'c', 'c', 0, '-', digit } };

	exec.birth.head.flags = LIFE_EXEC;
	replay_send(&capture, time_ns, exec);
}

static void send_exit(uint64_t time_ns, struct record_head head, uint64_t end_ns, uint32_t flags)
{
	struct exit_record gone = { head, .last = { .since_ns = end_ns,
						    .ns[STATE_RUNNING] = end_ns - head.born_ns } };

	gone.head.flags = flags;
	replay_send(&capture, time_ns, gone);
}

TEST(a_wait_may_overtake_the_records_of_its_exec)
{
	struct wait_record wait = sleep_of(4, AT(21), AT(22));
	struct stacks_record stacks = replay_stacks(RECORD_STACKS, 4, AT(21), in_first_place);

	start(RESUME_AUTO);
	wait.head = child_head(RECORD_WAIT, 4, AT(20));
	stacks.head = child_head(RECORD_STACKS, 4, AT(20));
	send_exec(AT(10), child_head(RECORD_BIRTH, 3, AT(10)), '1');
	replay_send(&capture, AT(22), wait);
	replay_send(&capture, AT(22), stacks);
	send_exit(AT(23), child_head(RECORD_EXIT, 3, AT(10)), AT(20), LIFE_EXEC);
	send_exec(AT(23), child_head(RECORD_BIRTH, 4, AT(20)), '2');
	send_exit(AT(50), child_head(RECORD_EXIT, 4, AT(20)), AT(50), 0);
	end(AT(100));

	assert_int_equal(samples.count, 1);
	assert_int_equal(recording.threads.items[samples.items[0].thread].identity, 4);
	assert_string_equal(leaf(samples.items[0].stack), "in_first_place");
	assert_int_equal(status_of(3)->ns[STATE_RUNNING], MS(10));
	assert_int_equal(status_of(4)->at_ns, MS(50));
	assert_string_equal(command_of(3), "cc -1");
	assert_string_equal(command_of(4), "cc -2");
}

TEST(a_program_whose_exec_was_lost_does_not_get_the_arguments_before)
{
	start(RESUME_AUTO);
	send_exec(AT(10), child_head(RECORD_BIRTH, 3, AT(10)), '1');
	send_exit(AT(20), child_head(RECORD_EXIT, 3, AT(10)), AT(20), LIFE_EXEC);
	send_exit(AT(50), child_head(RECORD_EXIT, 4, AT(20)), AT(50), 0);
	end(AT(100));

	assert_string_equal(command_of(3), "cc -1");
	assert_string_equal(command_of(4), "");
}

#define CASE(name) cmocka_unit_test_teardown(name, clean_up)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_wait_gets_its_stack_and_its_wakers),
		CASE(a_wait_whose_stacks_never_come_is_lost),
		CASE(without_a_resume_hook_stacks_come_before_their_wait),
		CASE(a_wait_across_periods_is_split_and_counted_once),
		CASE(a_thread_that_wakes_just_after_the_cut_gives_its_own_stack),
		CASE(an_exit_brings_the_last_totals_and_the_lost_time),
		CASE(a_wait_may_overtake_the_records_of_its_exec),
		CASE(a_program_whose_exec_was_lost_does_not_get_the_arguments_before),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
