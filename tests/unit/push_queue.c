/* The queue in front of a store that does not answer at first. */
#include <arpa/inet.h>
#include <poll.h>
#include <unistd.h>

#include "deliver/push.h"
#include "synthetic.h"

#define PROFILES 400
#define QUEUED 360

static int listen_on_loopback(char **url)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	assert_int_equal(bind(listener, &address, sizeof(address)), 0);
	assert_int_equal(listen(listener, 1), 0);
	assert_int_equal(getsockname(listener, &address, &(socklen_t){ sizeof(address) }), 0);
	*url = xasprintf("http://127.0.0.1:%d", ntohs(address.sin_port));
	return listener;
}

static bool take_post(int listener, int timeout_ms)
{
	static const char answer[] =
		"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
	char request[4096];

	if (poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, timeout_ms) != 1)
		return false;

	autoclose int client = accept(listener, NULL, NULL);

	assert_true(read(client, request, sizeof(request)) > 0);
	assert_int_equal(write(client, answer, strlen(answer)), strlen(answer));
	while (read(client, request, sizeof(request)) > 0)
		continue;
	return true;
}

static void open_one_sleep(struct recording *recording)
{
	struct recorder *recorder = synthetic_begin();

	recorder_thread(recorder, (struct thread){ .pid = 1, .tid = 1 });
	recorder_status(
		recorder, 0,
		(struct thread_status){ .at_ns = NS_PER_S, .ns[STATE_SLEEPING] = NS_PER_S });
	synthetic_open(recorder, (struct mark){ .at_ns = NS_PER_S }, recording);
}

static void a_full_queue_drops_and_counts(void **state __attribute__((unused)))
{
	autofree char *url = NULL;
	autoclose int listener = listen_on_loopback(&url);
	cleanup(recording_free) struct recording recording;
	cleanup(report_free) struct report report;
	struct view view = VIEW_OF_EVERYTHING;
	struct push *push;
	int taken = 0;

	assert_ok(push_open(&push, &(struct push_request){ .url = url }, PUSH_NEVER_WAIT, 0));
	open_one_sleep(&recording);
	assert_ok(report_init(&report, &recording, &view, false));
	for (int i = 0; i < PROFILES; i++)
		assert_ok(push_report(push, &report));
	for (; taken < QUEUED; taken++)
		assert_true(take_post(listener, 30000));
	while (push_is_draining(push))
		taken += take_post(listener, 10);
	/* One may have been on its way when the queue filled. */
	assert_in_range(taken, QUEUED, QUEUED + 1);

	struct error *error = push_close(push);
	autofree char *count = xasprintf("dropped %d:", PROFILES - taken);

	assert_non_null(error);
	assert_non_null(strstr(error->message, count));
	error_free(error);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_full_queue_drops_and_counts) };

	setenv("no_proxy", "127.0.0.1", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
