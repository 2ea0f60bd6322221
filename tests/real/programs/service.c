/* Threads that sort, format, share a lock and pass messages, for the given seconds. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORKERS 3
#define KEYS 500

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int journal[2];
static time_t end;

static int compare_keys(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static char *make_key(int number)
{
	char text[64];

	snprintf(text, sizeof(text), "%d/%g", number % 1009, number / 7.0);
	return strdup(text);
}

static void build_index(int job)
{
	char *keys[KEYS];

	for (int i = 0; i < KEYS; i++)
		keys[i] = make_key(i * job);
	qsort(keys, KEYS, sizeof(*keys), compare_keys);
	for (int i = 0; i < KEYS; i++)
		free(keys[i]);
}

static void commit_job(int job)
{
	pthread_mutex_lock(&lock);
	usleep(1000);
	if (write(journal[1], &job, sizeof(job)) < 0)
		abort();
	pthread_mutex_unlock(&lock);
}

static void *run_worker(void *unused)
{
	for (int job = 0; time(NULL) < end; job++) {
		build_index(job % 1000);
		commit_job(job);
	}
	return unused;
}

static void *run_journal(void *unused)
{
	int job;

	while (read(journal[0], &job, sizeof(job)) > 0)
		poll(NULL, 0, job % 2);
	return unused;
}

int main(int count, char **arguments)
{
	pthread_t workers[WORKERS], reader;

	if (count != 2 || pipe(journal))
		return 1;
	end = time(NULL) + atoi(arguments[1]);
	pthread_create(&reader, NULL, run_journal, NULL);
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, run_worker, NULL);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	close(journal[1]);
	return pthread_join(reader, NULL);
}
