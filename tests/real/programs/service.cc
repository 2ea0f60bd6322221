// Tasks that allocate, throw and share a lock, for the given seconds.
#include <chrono>
#include <future>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

using Clock = std::chrono::steady_clock;

static std::mutex lock;

static void serve(int job)
{
	std::map<std::string, int> index;

	for (int i = 0; i < 2000; i++)
		index[std::to_string(i * job % 1009)]++;
	std::lock_guard<std::mutex> held(lock);
	std::this_thread::sleep_for(std::chrono::microseconds(index.size()));
	throw std::runtime_error("served");
}

static void work(Clock::time_point end)
{
	for (int job = 0; Clock::now() < end; job++) {
		try {
			serve(job % 1000);
		} catch (const std::runtime_error &) {
			continue;
		}
	}
}

int main(int, char **arguments)
{
	auto end = Clock::now() + std::chrono::seconds(std::stoi(arguments[1]));
	std::vector<std::future<void>> tasks;

	for (int i = 0; i < 4; i++)
		tasks.push_back(std::async(std::launch::async, work, end));
}
