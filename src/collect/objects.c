#include "collect/objects.h"

#include <inttypes.h>

#include "bpf/futex.h"
#include "collect/object_names.h"

/* Each search reads the descriptors of a process's relatives. */
#define MAX_SEARCHES 256

/* What makes two waits' objects the same one. */
struct object_key {
	uint32_t kind;
	uint32_t pid;
	uint64_t words[2];
	char text[UNIX_PATH_BYTES + 4];
};

void objects_free(struct objects *objects)
{
	intern_free(&objects->keys);
	vec_free(&objects->known);
	intern_free(&objects->lock_pids);
	vec_free(&objects->lock_counts);
}

static enum object_kind kind_of(const struct object_record *found)
{
	switch (found->kind) {
	case FOUND_FUTEX:
		return OBJECT_LOCK;
	case FOUND_FILE:
		return OBJECT_FILE;
	case FOUND_FIFO:
	case FOUND_PIPE:
	case FOUND_SOCKET_PAIR:
		return OBJECT_PIPE;
	case FOUND_PEER:
		return OBJECT_PEER;
	case FOUND_CLIENT:
		return OBJECT_CLIENT;
	case FOUND_LISTENER:
		return OBJECT_LISTENER;
	case FOUND_CHILD:
		return OBJECT_CHILD;
	default:
		return OBJECT_OTHER;
	}
}

bool objects_is_party(const struct object_record *found)
{
	return found->kind == FOUND_PIPE || found->kind == FOUND_SOCKET_PAIR ||
	       found->kind == FOUND_CHILD;
}

/*
 * glibc's condition variable has two futex words, which share an aligned pair. Its waits always
 * name a clock or a limit, unlike those of Rust's locks, which can lie four bytes apart.
 */
static uint64_t lock_address(const struct object_record *found)
{
	const struct futex_call *call = &found->futex.call;
	bool is_paired =
		(call->operation & OPERATION_MASK) == OPERATION_WAIT_BITSET &&
		(call->operation & OPERATION_REALTIME || found->head.flags & CALL_HAS_LIMIT);

	return is_paired ? call->address & ~7ULL : call->address;
}

static struct object_key key_of(const struct object_record *found, struct party other)
{
	struct object_key key = { .kind = found->kind };

	if (found->kind == FOUND_FUTEX) {
		key.pid = found->head.thread.pid;
		key.words[0] = lock_address(found);
		key.words[1] = found->futex.space;
	} else if (objects_is_party(found) && other.pid) {
		key.kind = found->kind == FOUND_CHILD ? FOUND_CHILD : FOUND_PIPE;
		key.pid = other.pid;
		key.words[0] = other.name;
	} else if (found->kind == FOUND_PIPE || found->kind == FOUND_SOCKET_PAIR) {
		key.words[0] = found->file.inode;
		key.words[1] = found->head.flags & CALL_WRITES;
	} else if (found->kind == FOUND_SOCKET) {
		key.words[0] = found->family;
	} else if (found->kind != FOUND_TERMINAL && found->kind != FOUND_CHILD) {
		memcpy(key.text, found->text, sizeof(key.text));
	}
	return key;
}

static uint32_t overflow_object(struct objects *objects, enum object_kind kind)
{
	static const char *const names[OBJECT_KIND_COUNT] = {
		[OBJECT_OTHER] = "other objects",      [OBJECT_FILE] = "other files",
		[OBJECT_PEER] = "other peers",	       [OBJECT_CLIENT] = "other clients",
		[OBJECT_LISTENER] = "other listeners", [OBJECT_LOCK] = "other locks",
		[OBJECT_PIPE] = "other pipes",	       [OBJECT_CHILD] = "other children",
		[OBJECT_TASK] = "other tasks",
	};

	if (!objects->overflow[kind])
		objects->overflow[kind] = recorder_object(
			objects->recorder,
			(struct object){ kind, recorder_string(objects->recorder, names[kind]),
					 .many = true });
	return objects->overflow[kind];
}

/* The lock has this name until the inspector finds a symbol for it. */
static char *number_lock(struct objects *objects, uint32_t pid)
{
	uint32_t *count =
		vec_at(&objects->lock_counts, intern_add(&objects->lock_pids, &pid, sizeof(pid)));

	return xasprintf("lock#%" PRIu32, ++*count);
}

static void ask_for_name(struct objects *objects, const struct object_record *found, uint32_t index)
{
	struct object_request request = { objects->period, index, *found };

	if (found->kind == FOUND_FUTEX) {
		request.found.futex.call.address = lock_address(found);
		inspector_ask(objects->inspector, ASK_SYMBOL, &request, sizeof(request), NULL, 0);
	} else if ((found->kind == FOUND_PIPE || found->kind == FOUND_SOCKET_PAIR) &&
		   objects->searches++ < MAX_SEARCHES) {
		inspector_ask(objects->inspector, ASK_OTHER_END, &request, sizeof(request), NULL,
			      0);
	}
}

/* NO_OBJECT if the key is new, and there is room for it. */
static uint32_t find(struct objects *objects, const struct object_key *key, enum object_kind kind)
{
	uint32_t index = intern_find(&objects->keys, key, sizeof(*key));

	if (index != INTERN_NONE)
		return objects->known.items[index].id;
	return objects->counts[kind] == OBJECTS_PER_KIND ? overflow_object(objects, kind)
							 : NO_OBJECT;
}

static uint32_t add(struct objects *objects, const struct object_key *key, struct object object)
{
	uint32_t id = recorder_object(objects->recorder, object);

	objects->counts[object.kind]++;
	intern_add(&objects->keys, key, sizeof(*key));
	vec_push(&objects->known, (struct known_object){ id, object });
	return id;
}

uint32_t objects_get(struct objects *objects, struct capture *capture,
		     const struct object_record *found, struct party other)
{
	if (found->kind == FOUND_NOTHING)
		return NO_OBJECT;

	struct object_key key = key_of(found, other);
	struct object object = { .kind = kind_of(found), .pid = key.pid };
	uint32_t id = find(objects, &key, object.kind);

	if (id)
		return id;
	if (objects_is_party(found) && other.pid) {
		object.name = other.name;
	} else {
		autofree char *name = found->kind == FOUND_FUTEX ? number_lock(objects, key.pid)
								 : object_name(found, capture);

		object.name = recorder_string(objects->recorder, name);
		ask_for_name(objects, found, (uint32_t)objects->known.count);
	}
	return add(objects, &key, object);
}

uint32_t objects_get_task(struct objects *objects, struct party task)
{
	/* No wait's own object has a key of this kind. */
	struct object_key key = { FOUND_NOTHING, task.pid, .words[0] = task.name };
	struct object object = { OBJECT_TASK, task.name, .pid = task.pid };

	return find(objects, &key, OBJECT_TASK) ?: add(objects, &key, object);
}

void objects_take_symbol(struct objects *objects, const struct names_answer *answer)
{
	if (!answer->count)
		return;

	uint32_t index = answer->place & ~PLACE_IS_OBJECT;
	struct known_object *lock = &objects->known.items[index];
	const char *symbol = (const char *)(answer + 1) + sizeof(uint32_t);
	uint64_t offset = answer->function_start;

	/* CPython's other locks wait on semaphores, which lie on the heap or on a stack. */
	if (!strcmp(symbol, "_PyRuntime")) {
		symbol = GIL_NAME;
		offset = 0;
	}

	autofree char *name = offset ? xasprintf("%s+0x%" PRIx64, symbol, offset) : xstrdup(symbol);

	lock->object.symbol = recorder_string(objects->recorder, symbol);
	lock->object.name = recorder_string(objects->recorder, name);
	recorder_replace_object(objects->recorder, lock->id, lock->object);
}

void objects_take_party(struct objects *objects, const struct party_answer *answer)
{
	struct known_object *pipe = &objects->known.items[answer->ticket];

	if (!answer->id)
		return;
	pipe->object.pid = (uint32_t)answer->id;
	pipe->object.name = recorder_string(objects->recorder, answer->name);
	recorder_replace_object(objects->recorder, pipe->id, pipe->object);
}
