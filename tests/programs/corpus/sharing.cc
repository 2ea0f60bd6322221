// Planted problems in which one piece of code waits for two different things.
#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

extern "C" {
#include "workload.h"
}

std::mutex danube, tigris;
static std::atomic<bool> finished;

// Returns how long it waited.
FRAME uint64_t elm(std::mutex &mutex)
{
	uint64_t start_us = now_us();
	std::lock_guard<std::mutex> guard(mutex);

	return now_us() - start_us;
}

__attribute__((always_inline)) static inline void visit(std::mutex &mutex, const char *total, const char *longest)
{
	uint64_t total_us = 0, longest_us = 0;

	for (; !finished; doze_ms(2)) {
		uint64_t waited_us = elm(mutex);

		total_us += waited_us;
		longest_us = std::max(longest_us, waited_us);
	}
	report(total, total_us);
	report(longest, longest_us);
}

FRAME void alder()
{
	visit(danube, "danube", "danube_longest");
}

FRAME void birch()
{
	visit(tigris, "tigris", "tigris_longest");
}

static void hold(std::mutex *mutex, int times, int held_ms)
{
	for (int i = 0; i < times; i++) {
		doze_ms(10);

		std::lock_guard<std::mutex> guard(*mutex);

		doze_ms(held_ms);
	}
}

// One mutex is held often and briefly, and the other twice and for long.
static void two_locks(long)
{
	await_start();

	std::thread first(alder), second(birch), holder(hold, &tigris, 2, 200);

	hold(&danube, 30, 25);
	holder.join();
	finished = true;
	first.join();
	second.join();
}

// Tasks and connections are both kept in one of these, so only their use tells them apart.
struct Shelf {
	std::mutex mutex;
	std::condition_variable filled;
	int count = 0;

	void get()
	{
		std::unique_lock<std::mutex> lock(mutex);

		filled.wait(lock, [this] { return count > 0; });
		count--;
	}

	void put()
	{
		std::lock_guard<std::mutex> guard(mutex);

		count++;
		filled.notify_one();
	}
};

Shelf volga, yukon;

FRAME void cedar()
{
	TIMED(volga.get());
}

FRAME void hazel()
{
	TIMED(yukon.get());
}

FRAME void larch()
{
	doze_ms(25);
}

static void work()
{
	pthread_setname_np(pthread_self(), "finch");
	for (cedar(); !finished; cedar()) {
		hazel();
		larch();
		yukon.put();
	}
}

// Eight workers share two connections. They wait for tasks for longer than for those.
static void pool(long)
{
	std::vector<std::thread> workers(8);

	yukon.count = 2;
	await_start();
	for (auto &worker : workers)
		worker = std::thread(work);
	for (int burst = 0; burst <= 6; burst++) {
		doze_ms(170);
		finished = burst == 6;
		for (size_t i = 0; i < workers.size(); i++)
			volga.put();
	}
	for (auto &worker : workers)
		worker.join();
}

const struct scenario scenarios[] = { { "two_locks", two_locks }, { "pool", pool }, {} };
