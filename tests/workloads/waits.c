/* Waits of awkward lengths, rates and depths. */
#include <sys/prctl.h>
#include <unistd.h>

#include "workload.h"

FRAME void blink(uint64_t *total_us)
{
	uint64_t start_us = now_us();

	doze_us(100);
	*total_us += now_us() - start_us;
}

FRAME void breathe(uint64_t *total_us)
{
	uint64_t start_us = now_us();

	doze_us(400);
	*total_us += now_us() - start_us;
}

FRAME void stall(void)
{
	TIMED(doze_ms(120));
}

/* Two short waits in strict alternation, which a sampler that counts would lock on to. */
FRAME void flicker(long rounds)
{
	uint64_t blink_us = 0, breathe_us = 0;

	prctl(PR_SET_TIMERSLACK, 1UL);
	await_start();
	for (long i = 0; i < rounds; i++) {
		blink(&blink_us);
		breathe(&breathe_us);
		if (i == rounds / 2)
			stall();
	}
	report("blink", blink_us);
	report("breathe", breathe_us);
}

/* Frames of odd sizes make records of odd sizes, which meet the ring's end at every offset. */
FRAME void dive(long depth)
{
	char ballast[200] = { 0 };

	if (depth > 1)
		dive(depth - 1);
	else
		doze_ms(3);
	/* Keeps the whole array on the stack. */
	__asm__ volatile("" : : "r"(ballast) : "memory");
}

FRAME void dives(long count)
{
	await_start();
	TIMED(for (long i = 0; i < count; i++) dive(1 + i % 40));
}

FRAME void after_waking(void)
{
	TIMED(doze_ms(150));
}

/* Waits for the test, does a little, and waits for it again. */
FRAME void intermission(long unused)
{
	(void)unused;
	await_start();
	after_waking();
	await_start();
}

/* `ends` is a descriptor to read and one to write. A zero byte ends the game. */
FRAME void return_ball(void *ends)
{
	const int *fds = ends;
	char ball;

	while (read(fds[0], &ball, 1) == 1 && ball)
		MUST(write(fds[1], &ball, 1) == 1);
}

FRAME void serve_ball(int in_fd, int out_fd, long duration_ms)
{
	uint64_t end_us = now_us() + duration_ms * 1000, returns = 0;
	char ball = 1;

	TIMED(for (; now_us() < end_us; returns++)
		      MUST(write(out_fd, &ball, 1) == 1 && read(in_fd, &ball, 1) == 1));
	MUST(write(out_fd, "", 1) == 1);
	report("returns", returns);
}

FRAME void rally(long duration_ms)
{
	int there[2], back[2], ends[2];
	pthread_t partner;

	MUST(pipe(there) == 0 && pipe(back) == 0);
	ends[0] = there[0];
	ends[1] = back[1];
	stay_on_this_cpu();
	partner = start_thread_named("partner", return_ball, ends);
	await_start();
	serve_ball(back[0], there[1], duration_ms);
	join_thread(partner);
}

const struct scenario scenarios[] = {
	{ "flicker", flicker },
	{ "dives", dives },
	{ "intermission", intermission },
	{ "rally", rally },
	{ 0 },
};
