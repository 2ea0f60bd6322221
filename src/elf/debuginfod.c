/* libdebuginfod brings in some thirty libraries, so it is loaded only in the runs that use it. */
#include "elf/debuginfod.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"

#define LIBRARY "libdebuginfod.so.1"
/* The outputs wait for names, so these bound how long a server can delay them. */
#define MAX_SILENCE_NS (3 * NS_PER_S)
#define MAX_TOTAL_NS (15 * NS_PER_S)
#define MAX_STOPPING_NS (800 * NS_PER_MS)
/* The library asks whether to go on at least once a second, unless a DNS lookup holds it. */
#define MAX_CANCEL_NS (1500 * NS_PER_MS)

typedef int progress_fn(void *client, long done, long total);

struct transfer {
	const char *(*url)(void *client);
	uint64_t start_ns;
	uint64_t deadline_ns;
	uint64_t stopping_left_ns;
	uint64_t heard_ns;
	long done;
	bool cancelled;
	bool stopped; /* the user's signal cancelled it */
};

/*
 * For the progress callback. debuginfod_get_user_data could carry it, but the callback would need
 * a global to find that function too, since the library is loaded at run time.
 */
static __thread struct transfer *current;
/* A signal is for the whole process. Both are 0 for none. */
static _Atomic uint64_t hurried_ns, downloading_since_ns;

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

void debuginfod_hurry(void)
{
	if (!hurried_ns)
		hurried_ns = now_ns();
}

bool debuginfod_is_downloading(void)
{
	return downloading_since_ns;
}

/* How much of the time since `start_ns` came after the signal. */
static uint64_t stopping_ns(uint64_t start_ns)
{
	uint64_t signal_ns = hurried_ns;

	return signal_ns ? now_ns() - MAX(start_ns, signal_ns) : 0;
}

bool debuginfod_is_ending(void)
{
	uint64_t start_ns = downloading_since_ns;

	return start_ns && hurried_ns && stopping_ns(start_ns) < MAX_STOPPING_NS + MAX_CANCEL_NS;
}

/* Until a server has answered there is no URL, and `done` only counts the calls. */
static int watch_progress(void *client, long done, long total)
{
	uint64_t now = now_ns();

	(void)total;
	if (current->url(client) && done != current->done) {
		current->done = done;
		current->heard_ns = now;
	}
	current->stopped = stopping_ns(current->start_ns) > current->stopping_left_ns;
	current->cancelled = current->stopped ||
			     now > MIN(current->deadline_ns, current->heard_ns + MAX_SILENCE_NS);
	return current->cancelled;
}

static bool start_client(struct debuginfod *servers)
{
	void (*set_progress)(void *client, progress_fn *watch);
	void *(*begin)(void);

#ifndef OFFCPU_STATIC
	servers->library = dlopen(LIBRARY, RTLD_NOW | RTLD_NODELETE);
#endif
	if (!servers->library)
		return false;
	begin = dlsym(servers->library, "debuginfod_begin");
	set_progress = dlsym(servers->library, "debuginfod_set_progressfn");
	if (!begin || !set_progress || !dlsym(servers->library, "debuginfod_get_url"))
		return false;
	servers->client = begin();
	if (servers->client)
		set_progress(servers->client, watch_progress);
	return servers->client;
}

/*
 * libdebuginfod 0.188 records a cancelled download as an empty file, which means "not found" to
 * every client for 600 s. It does not say where its cache is, so each place that it uses is tried.
 */
static void forget_failure(const char *build_id)
{
	static const char *const caches[][2] = {
		{ "DEBUGINFOD_CACHE_PATH", "" },
		{ "HOME", "/.debuginfod_client_cache" },
		{ "XDG_CACHE_HOME", "/debuginfod_client" },
		{ "HOME", "/.cache/debuginfod_client" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
		/* Without HOME, as in a service, the library puts its cache under the root. */
		const char *base = secure_getenv(caches[i][0]) ?: "";
		autofree char *path = xasprintf("%s%s/%s/debuginfo", base, caches[i][1], build_id);
		struct stat status;

		if (!lstat(path, &status) && S_ISREG(status.st_mode) && !status.st_size)
			unlink(path);
	}
}

static char *download(struct debuginfod *servers, const char *build_id)
{
	int (*find)(void *client, const char *id, int id_bytes, char **path) =
		dlsym(servers->library, "debuginfod_find_debuginfo");
	uint64_t start_ns = now_ns();
	struct transfer transfer = { .url = dlsym(servers->library, "debuginfod_get_url"),
				     .start_ns = start_ns,
				     .stopping_left_ns = minus_or_zero(MAX_STOPPING_NS,
								       servers->spent_stopping_ns),
				     .deadline_ns = start_ns + MAX_TOTAL_NS - servers->spent_ns,
				     .heard_ns = start_ns };
	autoclose int fd = -1;
	char *path = NULL;

	current = &transfer;
	downloading_since_ns = start_ns;
	/* A length of 0 says that the ID is in hex. */
	fd = find(servers->client, build_id, 0, &path);
	current = NULL;
	if (transfer.cancelled)
		forget_failure(build_id);
	servers->spent_ns += now_ns() - start_ns;
	servers->spent_stopping_ns += stopping_ns(start_ns);
	if (transfer.cancelled || servers->spent_ns >= MAX_TOTAL_NS) {
		servers->given_up = true;
		log_warning("%s, so some names may be missing\n"
			    "Fetch them first with `debuginfod-find debuginfo FILE`, "
			    "or unset DEBUGINFOD_URLS.",
			    transfer.stopped
				    ? "the signal to stop cancelled a download from debuginfod"
				    : "debuginfod is too slow");
	}
	downloading_since_ns = 0;
	return fd < 0 ? NULL : path;
}

char *debuginfod_fetch(struct debuginfod *servers, const char *build_id)
{
	/* With file capabilities, the environment belongs to someone less privileged. */
	const char *urls = secure_getenv("DEBUGINFOD_URLS");

	if (!urls || !urls[0] || !build_id[0] || servers->given_up)
		return NULL;
	if (!servers->client && !start_client(servers)) {
		servers->given_up = true;
#ifdef OFFCPU_STATIC
		log_warning("DEBUGINFOD_URLS is set, but this static build leaves out debuginfod\n"
			    "Install debug files, use the ordinary build, or unset the variable.");
#else
		log_warning("DEBUGINFOD_URLS is set, but " LIBRARY " cannot be loaded\n"
			    "Install libdebuginfod1, or unset the variable.");
#endif
		return NULL;
	}
	return download(servers, build_id);
}

void debuginfod_free(struct debuginfod *servers)
{
	if (servers->client) {
		void (*end)(void *client) = dlsym(servers->library, "debuginfod_end");

		end(servers->client);
	}
	if (servers->library)
		dlclose(servers->library);
}
