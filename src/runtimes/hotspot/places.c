#include "runtimes/hotspot/places.h"

#include <stdio.h>

#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/scopes.h"

#define MAX_KNOWN 65536
#define MAX_BYTES (128 * MIB)
/* By then the functions of the stacks that were read before have been named. */
#define FORMER_NAMES_NS (10 * NS_PER_S)
/* A place is trusted past its last reading for this part of the time that it has been the same. */
#define TRUST_DIVISOR 32
#define MAX_TRUST_NS (100 * NS_PER_MS)
/* Too short for the sweeper to free both some code and its successor. */
#define JUST_FREED_NS (200 * NS_PER_MS)

#define MISSING_CALLERS "[virtual thread's callers]"

struct name {
	uint32_t function, file, line;
};

struct known_place {
	struct place place;
	uint64_t blob;
	uint32_t compile_id;
	uint64_t first_read_ns, last_read_ns;
	uint64_t collections, unloads; /* by the last reading */
	uint64_t since_ns;	       /* samples from this time on are in `place` */
	struct former {
		uint32_t function;
		uint64_t since_ns, until_ns;
	} former;
};

static void free_names(struct name_table *table)
{
	intern_free(&table->texts);
	intern_free(&table->functions);
}

void places_free(struct places *places)
{
	intern_free(&places->keys);
	vec_free(&places->known);
	free_names(&places->names);
	free_names(&places->former_names);
}

static uint64_t table_bytes(const struct intern *table)
{
	return table->bytes.capacity + table->keys.capacity * sizeof(*table->keys.items) +
	       table->slot_count * sizeof(*table->slots);
}

static uint64_t places_bytes(const struct places *places)
{
	return table_bytes(&places->keys) + table_bytes(&places->names.texts) +
	       table_bytes(&places->names.functions) +
	       places->known.capacity * sizeof(struct known_place);
}

static void forget_places(struct places *places)
{
	intern_free(&places->keys);
	places->known.count = 0;
}

/* The methods that are still in use are read again as they are met. */
static void renew_names(struct places *places, uint64_t now_ns)
{
	struct name_table *former = &places->former_names;

	if (now_ns < places->former_until_ns)
		return;
	free_names(former);
	if (places_bytes(places) <= MAX_BYTES)
		return;
	*former = places->names;
	places->names = (struct name_table){ .numbers_before = former->numbers_before +
							       intern_count(&former->functions) };
	places->former_until_ns = now_ns + FORMER_NAMES_NS;
	forget_places(places);
}

static bool charge_growth(struct places *places)
{
	uint64_t bytes = places_bytes(places);

	if (bytes <= places->charged_bytes)
		return true;
	if (bytes > MAX_BYTES || !places->host->charge(places->host, bytes - places->charged_bytes))
		return false;
	places->charged_bytes = bytes;
	return true;
}

void places_begin(struct places *places, uint64_t now_ns)
{
	renew_names(places, now_ns);
	places->is_full = !charge_growth(places);
	if (places->known.count >= MAX_KNOWN)
		forget_places(places);
	places->now_ns = now_ns;
	vm_forget(&places->vm);
}

static uint32_t number(const struct places *places, struct intern *table, const void *key,
		       size_t bytes)
{
	return places->is_full ? intern_find(table, key, bytes) : intern_add(table, key, bytes);
}

static struct name make_name(struct places *places, const char *function, const char *file,
			     uint32_t line)
{
	return (struct name){ number(places, &places->names.texts, function, strlen(function)),
			      number(places, &places->names.texts, file, strlen(file)), line };
}

static uint32_t make_function(struct places *places, const struct name *names, size_t count)
{
	uint32_t id = number(places, &places->names.functions, names, count * sizeof(*names));

	return id == INTERN_NONE ? 0 : places->names.numbers_before + id + 1;
}

void places_name(const struct places *places, uint64_t function, struct source_names *found)
{
	const struct name_table *table =
		function > places->names.numbers_before ? &places->names : &places->former_names;
	uint32_t id = (uint32_t)function - table->numbers_before - 1;

	if (id >= intern_count(&table->functions))
		return;

	const struct name *names = intern_key(&table->functions, id);
	size_t bytes = intern_key_size(&table->functions, id);

	for (size_t i = 0; i < bytes / sizeof(*names); i++) {
		const char *file = intern_text(&table->texts, names[i].file);

		vec_push(&found->all,
			 (struct source_name){ intern_text(&table->texts, names[i].function),
					       *file ? file : NULL, names[i].line });
	}
}

static uint32_t name_compiled(struct places *places, const struct blob *blob, uint64_t pc,
			      bool is_caller)
{
	struct vm *vm = &places->vm;
	struct name names[SCOPES_MAX];
	struct scopes scopes;
	struct method method;
	struct blob after;

	if (!scopes_read(vm, blob, pc, is_caller, &scopes))
		return 0;
	for (size_t i = 0; i < scopes.count; i++) {
		if (!method_read(vm, scopes.all[i].method, &method))
			return 0;
		names[i] = make_name(places, method.name, method.file,
				     method_line(vm, &method, scopes.all[i].index));
	}
	/* The code may have been freed while it was being read. */
	vm_forget(vm);
	if (!blob_find(vm, pc - is_caller, &after) || after.compile_id != blob->compile_id)
		return 0;
	return make_function(places, names, scopes.count);
}

static uint32_t name_stub(struct places *places, const struct blob *blob)
{
	char text[sizeof(blob->name) + 8];
	struct name name;

	snprintf(text, sizeof(text), "[JVM %s]", blob->name);
	name = make_name(places, blob->kind == BLOB_CONTINUATION ? MISSING_CALLERS : text, "", 0);
	return make_function(places, &name, 1);
}

static struct known_place *look_up(struct places *places, const void *key, size_t bytes)
{
	return vec_at(&places->known, intern_add(&places->keys, key, bytes));
}

static bool is_trusted(struct places *places, const struct known_place *known, uint64_t time_ns)
{
	uint64_t steady_ns = known->last_read_ns - known->first_read_ns;

	if (!known->last_read_ns ||
	    time_ns > known->last_read_ns + MIN(steady_ns / TRUST_DIVISOR, MAX_TRUST_NS))
		return false;
	if (time_ns <= known->last_read_ns)
		return true;
	if (time_ns > places->reuse.looked_ns)
		reuse_look(&places->reuse, &places->vm);
	return known->collections == places->reuse.collections;
}

/*
 * Samples are read late. One from after the last reading but before `since_ns` could be in
 * anything.
 */
static void change_hands(const struct places *places, struct known_place *known, uint64_t since_ns)
{
	if (known->place.function)
		known->former = (struct former){ known->place.function, known->since_ns,
						 known->last_read_ns };
	known->since_ns = since_ns;
	known->first_read_ns = places->now_ns;
}

static void update(const struct places *places, struct known_place *known, struct place place)
{
	known->place = place;
	known->last_read_ns = places->now_ns;
	known->collections = places->reuse.collections;
	known->unloads = places->reuse.unloads;
}

static struct place place_at(const struct known_place *known, uint64_t time_ns)
{
	const struct former *former = &known->former;
	struct place place = known->place;

	if (time_ns < known->since_ns)
		place.function = time_ns >= former->since_ns && time_ns <= former->until_ns
					 ? former->function
					 : 0;
	return place;
}

/*
 * Whether what was last read holds for a sample, now that nothing can be read at the place. A
 * successor would have taken a second collection to free. Those just before an exit go unseen.
 */
static bool stands(struct places *places, const struct known_place *known, uint64_t time_ns)
{
	struct reuse *reuse = &places->reuse;

	if (reuse_look(reuse, &places->vm))
		return places->now_ns - known->last_read_ns < JUST_FREED_NS &&
		       reuse->collections - known->collections <= 1;
	return !reuse->collections || (reuse->collections == known->collections &&
				       time_ns < reuse->looked_ns + JUST_FREED_NS);
}

struct place places_recall_code(const struct places *places, uint64_t pc, bool is_caller)
{
	uint64_t key[] = { pc, is_caller };
	uint32_t id = intern_find(&places->keys, key, sizeof(key));

	if (id != INTERN_NONE && places->known.items[id].last_read_ns &&
	    (places->now_ns - places->known.items[id].last_read_ns < JUST_FREED_NS ||
	     !vm_is_alive(&places->vm)))
		return places->known.items[id].place;
	return (struct place){ .kind = BLOB_INTERPRETER,
			       .is_in_code_cache =
				       pc - places->interpreter < places->interpreter_bytes,
			       .saved_pc_offset = -1 };
}

/* A compiled method is followed as a whole, so a place in it that is met late has a name too. */
static uint64_t blob_since_ns(struct places *places, const struct blob *blob)
{
	struct known_place *known;

	if (blob->kind == BLOB_INTERPRETER || blob->kind == BLOB_CONTINUATION)
		return 0;
	known = look_up(places, &blob->address, sizeof(blob->address));
	if (!known->blob || known->compile_id != blob->compile_id)
		known->since_ns = reuse_code_since_ns(&places->reuse, &places->vm);
	known->blob = blob->address;
	known->compile_id = blob->compile_id;
	return known->since_ns;
}

/* False if nothing could be read. Moves the known places. */
static bool read_code(struct places *places, size_t index, uint64_t pc, bool is_caller)
{
	struct known_place *known = &places->known.items[index];
	struct place place = { .saved_pc_offset = -1 };
	struct blob blob = { 0 };

	if (blob_find(&places->vm, pc - is_caller, &blob)) {
		place.is_in_code_cache = true;
		place.kind = blob.kind;
		place.frame_bytes = blob.frame_bytes;
		if (blob.kind == BLOB_INTERPRETER && !places->interpreter_bytes) {
			places->interpreter = blob.address;
			places->interpreter_bytes =
				vm_member(&places->vm, blob.address, HOTSPOT_BLOB_BYTES);
		}
		place.saved_pc_offset = scopes_saved_pc_offset(&places->vm, &blob, pc);
		if (known->place.function && known->blob == blob.address &&
		    known->compile_id == blob.compile_id)
			place.function = known->place.function;
		else if (blob.kind == BLOB_COMPILED || blob.kind == BLOB_NATIVE_WRAPPER)
			place.function = name_compiled(places, &blob, pc, is_caller);
		else
			place.function = name_stub(places, &blob);
	}
	if (!place.is_in_code_cache || (!place.function && !vm_is_alive(&places->vm)))
		return false;
	if (known->blob != blob.address || known->compile_id != blob.compile_id) {
		uint64_t since_ns = blob_since_ns(places, &blob);

		known = &places->known.items[index];
		change_hands(places, known, since_ns);
	}
	known->blob = blob.address;
	known->compile_id = blob.compile_id;
	update(places, known, place);
	return true;
}

struct place places_find_code(struct places *places, uint64_t pc, bool is_caller, uint64_t time_ns)
{
	uint64_t key[] = { pc, is_caller };
	struct known_place *known = look_up(places, key, sizeof(key));
	size_t index = known - places->known.items;
	struct place place;

	if (is_trusted(places, known, time_ns) || read_code(places, index, pc, is_caller))
		return place_at(&places->known.items[index], time_ns);
	place = places_recall_code(places, pc, is_caller);
	if (place.function && place.kind != BLOB_INTERPRETER && !stands(places, known, time_ns))
		place.function = 0;
	return place.function ? place_at(known, time_ns) : place;
}

/* The frame's other slots point into its method, which tells it from whatever took its address. */
static uint32_t name_interpreted(struct places *places, const struct interpreted_frame *frame)
{
	struct method method;
	struct name name;

	if (!method_read(&places->vm, frame->method, &method) ||
	    frame->pool_cache != method.pool_cache ||
	    (method.bytecode_count &&
	     frame->saved_bytecode - method.bytecodes >= method.bytecode_count))
		return 0;
	name = make_name(places, method.name, method.file,
			 method_line(&places->vm, &method, frame->bytecode - method.bytecodes));
	return make_function(places, &name, 1);
}

struct place places_find_bytecode(struct places *places, const struct interpreted_frame *frame,
				  uint64_t time_ns)
{
	struct known_place *known = look_up(places, frame, sizeof(*frame));
	struct place place = { 0 };

	if (is_trusted(places, known, time_ns))
		return place_at(known, time_ns);
	place.function = name_interpreted(places, frame);
	if (!place.function)
		return known->place.function && stands(places, known, time_ns)
			       ? place_at(known, time_ns)
			       : place;
	if (place.function != known->place.function || places->reuse.looked_ns < places->now_ns)
		reuse_look(&places->reuse, &places->vm);
	/* After two unloadings, a namesake may have followed some other method here. */
	if (place.function != known->place.function || places->reuse.unloads - known->unloads > 1)
		change_hands(places, known, places->reuse.unloaded_ns);
	update(places, known, place);
	return place_at(known, time_ns);
}
