#include "collect/naming.h"

#define YOUTH_NS (100 * NS_PER_MS)
#define MAX_ALIASES_OF_THREAD 1000
#define MAX_ALIASES 50000
#define MAX_MENTIONS 50000

struct alias_key {
	uint32_t thread;
	char name[COMM_BYTES];
};

void naming_born(struct naming *naming, uint64_t born_ns)
{
	naming->young_until_ns = born_ns + YOUTH_NS;
}

void naming_age(struct naming *naming, uint64_t now_ns, uint64_t runnable_ns)
{
	if (!naming->young_until_ns)
		return;
	naming->young_until_ns += runnable_ns;
	if (now_ns > naming->young_until_ns)
		naming->young_until_ns = 0;
}

void naming_expect(struct naming *naming, const char comm[COMM_BYTES])
{
	if (naming->renamed || naming->young_until_ns || !strncmp(naming->now, comm, COMM_BYTES))
		return;
	naming->renamed = true;
	memcpy(naming->first, naming->now, COMM_BYTES);
}

void naming_take(struct naming *naming, const char comm[COMM_BYTES])
{
	if (!strncmp(naming->now, comm, COMM_BYTES))
		return;
	naming_expect(naming, comm);
	naming->young_until_ns = 0;
	memcpy(naming->now, comm, COMM_BYTES);
}

void naming_restart(struct naming *naming)
{
	naming->renamed = false;
	naming->aliases = 0;
}

void name_book_clear(struct name_book *book)
{
	intern_free(&book->aliases);
	intern_free(&book->mentions);
	*book = (struct name_book){ 0 };
}

uint32_t comm_string(struct recorder *recorder, const char comm[COMM_BYTES])
{
	char name[COMM_BYTES + 1] = { 0 };

	memcpy(name, comm, COMM_BYTES);
	return recorder_string(recorder, name);
}

/* The kernel may leave the end of an earlier name behind the terminator. */
static struct alias_key key_of(uint32_t thread, const char *name)
{
	struct alias_key key = { .thread = thread };

	memcpy(key.name, name, strnlen(name, COMM_BYTES - 1));
	return key;
}

static uint32_t add_alias(struct name_book *book, struct recorder *recorder, struct naming *naming,
			  struct alias_key key)
{
	size_t known = intern_count(&book->aliases);
	uint32_t name = recorder_string(recorder, key.name);

	if (intern_add(&book->aliases, &key, sizeof(key)) == known) {
		recorder_alias(recorder, key.thread, name);
		naming->aliases++;
	}
	return name;
}

uint32_t name_book_alias(struct name_book *book, struct recorder *recorder, uint32_t thread,
			 struct naming *naming, const char comm[COMM_BYTES])
{
	if (!naming->renamed)
		return EMPTY_STRING;
	if (!naming->aliases)
		add_alias(book, recorder, naming, key_of(thread, naming->first));

	/* In a sample, the empty string would mean the first name. */
	struct alias_key key = key_of(thread, *comm ? comm : MARKER_UNKNOWN);

	if ((naming->aliases >= MAX_ALIASES_OF_THREAD ||
	     intern_count(&book->aliases) >= MAX_ALIASES) &&
	    intern_find(&book->aliases, &key, sizeof(key)) == INTERN_NONE)
		key = key_of(thread, MARKER_OTHER_NAMES);
	return add_alias(book, recorder, naming, key);
}

uint32_t name_book_mention(struct name_book *book, struct recorder *recorder,
			   const char comm[COMM_BYTES])
{
	struct alias_key key = key_of(NO_THREAD, comm);

	if (intern_count(&book->mentions) < MAX_MENTIONS)
		intern_add(&book->mentions, &key, sizeof(key));
	else if (intern_find(&book->mentions, &key, sizeof(key)) == INTERN_NONE)
		return recorder_string(recorder, MARKER_OTHER_NAMES);
	return recorder_string(recorder, key.name);
}
