/* Several threads: early, late, many, and badly named. */
#include "workload.h"

FRAME void early_work(void)
{
	TIMED(burn_ms(100));
}

FRAME void early_wait(void)
{
	TIMED(doze_ms(100));
}

FRAME void late_work(void)
{
	TIMED(burn_ms(200));
}

FRAME void late_wait(void)
{
	TIMED(doze_ms(100));
}

FRAME void veteran(void *barrier)
{
	pthread_barrier_wait(barrier);
	early_wait();
	early_work();
}

FRAME void recruit(void *delay_ms)
{
	if (*(long *)delay_ms)
		doze_ms(*(long *)delay_ms);
	late_wait();
	late_work();
}

/* Two veterans exist before the recording starts, and a recruit is born during it. */
FRAME void crew(long delay_ms)
{
	pthread_barrier_t barrier;
	pthread_t threads[3];

	pthread_barrier_init(&barrier, NULL, 3);
	threads[0] = start_thread_named("veteran-a", veteran, &barrier);
	threads[1] = start_thread_named("veteran-b", veteran, &barrier);
	await_start();
	pthread_barrier_wait(&barrier);
	threads[2] = start_thread_named("recruit", recruit, &delay_ms);
	for (int i = 0; i < 3; i++)
		join_thread(threads[i]);
}

FRAME void extra(void *barrier)
{
	pthread_barrier_wait(barrier);
	early_wait();
}

FRAME void throng(long count)
{
	pthread_barrier_t barrier;
	pthread_t threads[count];

	pthread_barrier_init(&barrier, NULL, count + 1);
	for (long i = 0; i < count; i++)
		threads[i] = start_thread_named("extra", extra, &barrier);
	await_start();
	pthread_barrier_wait(&barrier);
	for (long i = 0; i < count; i++)
		join_thread(threads[i]);
}

FRAME void request_work(void *unused)
{
	(void)unused;
	burn_ms(3);
}

FRAME void accept_work(void)
{
	burn_ms(2);
}

/* A thread for each request, which ends before one sampling period has passed. */
FRAME void brief(long count)
{
	await_start();
	for (long i = 0; i < count; i++) {
		accept_work();
		join_thread(start_thread_named("threads", request_work, NULL));
	}
}

FRAME void impostor(void *unused)
{
	(void)unused;
	TIMED(doze_ms(100));
}

FRAME void masquerade(long unused)
{
	static const char *const names[] = {
		"a;b;c",      "two\nlines\r",  "</script><b>", "\"q\\\" & ]]>",
		"\xff\xc3(x", "\033[2J\a\001", "cut \xe2\x82", "worker 3",
		"",	      "<!--<script>",  "na\xc3\xafve",
	};
	pthread_t threads[sizeof(names) / sizeof(names[0])];
	const size_t count = sizeof(threads) / sizeof(threads[0]);

	(void)unused;
	await_start();
	for (size_t i = 0; i < count; i++)
		threads[i] = start_thread_named(names[i], impostor, NULL);
	for (size_t i = 0; i < count; i++)
		join_thread(threads[i]);
	report("impostors", count);
}

const struct scenario scenarios[] = {
	{ "crew", crew },
	{ "brief", brief },
	{ "throng", throng },
	{ "masquerade", masquerade },
	{ 0 },
};
