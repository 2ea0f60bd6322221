/*
 * A slow program that a CPU profiler cannot explain. Tellers post entries to one journal, and each
 * keeps the ledger's lock while it waits for the disk.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FRAME static __attribute__((noinline))

enum {
	TELLERS = 4,
	OPEN_SECONDS = 2,
	ENTRY_WORDS = 8192,
	JOURNAL_ENTRIES = 256
};

struct entry {
	uint64_t words[ENTRY_WORDS];
};

struct ledger {
	pthread_mutex_t lock;
	int journal_fd;
	unsigned long entries;
	atomic_bool closed;
};

FRAME void sign_entry(struct entry *entry)
{
	uint64_t digest = entry->words[0];

	for (int i = 0; i < 8 * ENTRY_WORDS; i++) {
		digest = (digest ^ (digest >> 29) ^ i) * 0x100000001b3;
		entry->words[i % ENTRY_WORDS] = digest;
	}
}

FRAME void lock_ledger(struct ledger *ledger)
{
	pthread_mutex_lock(&ledger->lock);
}

FRAME void write_journal(struct ledger *ledger, const struct entry *entry)
{
	off_t offset = (off_t)(ledger->entries++ % JOURNAL_ENTRIES * sizeof(*entry));

	if (pwrite(ledger->journal_fd, entry, sizeof(*entry), offset) < 0)
		err(1, "cannot write the journal");
}

FRAME void sync_journal(struct ledger *ledger)
{
	if (fdatasync(ledger->journal_fd) < 0)
		err(1, "cannot sync the journal");
}

FRAME void post_entry(struct ledger *ledger, const struct entry *entry)
{
	lock_ledger(ledger);
	write_journal(ledger, entry);
	sync_journal(ledger);
	pthread_mutex_unlock(&ledger->lock);
}

FRAME void *serve_customers(void *argument)
{
	struct ledger *ledger = argument;
	static __thread struct entry entry;

	pthread_setname_np(pthread_self(), "teller");
	while (!ledger->closed) {
		sign_entry(&entry);
		post_entry(ledger, &entry);
	}
	return NULL;
}

static int open_journal(const char *folder)
{
	char *path;
	int fd;

	if (asprintf(&path, "%s/ledger.XXXXXX", folder) < 0)
		err(1, "cannot name the journal");
	fd = mkstemp(path);
	if (fd < 0)
		err(1, "cannot create a journal in %s", folder);
	unlink(path);
	free(path);
	return fd;
}

int main(int argc, char **argv)
{
	struct ledger ledger = {
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.journal_fd = open_journal(argc > 1 ? argv[1] : "."),
	};
	pthread_t tellers[TELLERS];

	for (int i = 0; i < TELLERS; i++)
		if (pthread_create(&tellers[i], NULL, serve_customers, &ledger))
			errx(1, "cannot start a teller");
	sleep(OPEN_SECONDS);
	ledger.closed = 1;
	for (int i = 0; i < TELLERS; i++)
		pthread_join(tellers[i], NULL);
	printf("ledger: %d tellers posted %lu entries\n", TELLERS, ledger.entries);
	return 0;
}
