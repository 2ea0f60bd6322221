#include "process/namer.h"

#include <stdatomic.h>

#include "base/thread.h"

/* Places in generated code that are tried again. As many new ones can come between two tries. */
#define MAX_RETRIED (1UL << 18)

struct question {
	struct code_place place;
	uint64_t tag;
};

struct questions {
	VEC(struct question) all;
};

struct answers {
	VEC(struct naming) namings; /* their names follow one another in `names` */
	struct source_names names;
	VEC(struct module *) modules; /* held, since the names are theirs */
};

struct namer {
	pthread_t thread;
	pthread_mutex_t lock; /* never held while a file is read */
	pthread_cond_t asked;
	struct questions questions;
	struct answers answers;
	_Atomic uint64_t asked_count;
	_Atomic uint64_t answered_count;
	bool stopping;
	struct questions generated; /* the asking thread's own: those that have no name yet */
};

/* Returns false once the namer is stopping. */
static bool answer(struct namer *namer, const struct question *question, struct source_names *found)
{
	struct naming naming = { .tag = question->tag };
	bool stopping;

	found->all.count = 0;
	naming.function_start = module_name(&question->place, found);
	naming.count = found->all.count;

	pthread_mutex_lock(&namer->lock);
	vec_push(&namer->answers.namings, naming);
	vec_push(&namer->answers.modules, question->place.module);
	vec_each(name, &found->all)
		vec_push(&namer->answers.names.all, *name);
	namer->answered_count++;
	stopping = namer->stopping;
	pthread_mutex_unlock(&namer->lock);
	return !stopping;
}

/* Waits for questions. Returns false once the namer is stopping. */
static bool take_questions(struct namer *namer, struct questions *batch)
{
	bool stopping;

	pthread_mutex_lock(&namer->lock);
	while (!namer->questions.all.count && !namer->stopping)
		pthread_cond_wait(&namer->asked, &namer->lock);
	*batch = namer->questions;
	namer->questions = (struct questions){ 0 };
	stopping = namer->stopping;
	pthread_mutex_unlock(&namer->lock);
	return !stopping;
}

static void *serve(void *argument)
{
	autovec struct source_names found = { 0 };
	struct namer *namer = argument;

	for (;;) {
		autovec struct questions batch = { 0 };

		if (!take_questions(namer, &batch))
			return NULL;
		vec_each(question, &batch.all) {
			if (!answer(namer, question, &found))
				return NULL;
		}
	}
}

static void free_answers(struct answers *answers)
{
	vec_each(module, &answers->modules)
		module_release(*module);
	vec_free(&answers->modules);
	vec_free(&answers->namings);
	vec_free(&answers->names.all);
}

static void release(struct namer *namer)
{
	pthread_cond_destroy(&namer->asked);
	pthread_mutex_destroy(&namer->lock);
	vec_free(&namer->questions.all);
	vec_free(&namer->generated.all);
	free_answers(&namer->answers);
	free(namer);
}

struct error *namer_start(struct namer **started)
{
	struct namer *namer = xcalloc(1, sizeof(*namer));
	struct error *error;

	pthread_mutex_init(&namer->lock, NULL);
	pthread_cond_init(&namer->asked, NULL);
	error = thread_start(&namer->thread, "offcpu-names", serve, namer);
	if (error)
		release(take(namer));
	*started = namer;
	return error;
}

void namer_free(struct namer *namer)
{
	if (!namer)
		return;
	pthread_mutex_lock(&namer->lock);
	namer->stopping = true;
	pthread_cond_signal(&namer->asked);
	pthread_mutex_unlock(&namer->lock);
	pthread_join(namer->thread, NULL);
	release(namer);
}

void namer_ask(struct namer *namer, const struct code_place *place, uint64_t tag)
{
	bool generated = place->module && module_info(place->module)->generated;

	if (generated && namer->generated.all.count >= 2 * MAX_RETRIED)
		return;
	module_hold(place->module);
	if (generated) {
		vec_push(&namer->generated.all, (struct question){ *place, tag });
		return;
	}
	pthread_mutex_lock(&namer->lock);
	vec_push(&namer->questions.all, (struct question){ *place, tag });
	namer->asked_count++;
	pthread_mutex_unlock(&namer->lock);
	pthread_cond_signal(&namer->asked);
}

void namer_try_generated(struct namer *namer, uint64_t expired_below, naming_handler *accept,
			 void *context)
{
	cleanup(intern_free) struct intern refreshed = { 0 };
	autovec struct source_names names = { 0 };
	size_t kept = 0, left = namer->generated.all.count;

	vec_each(question, &namer->generated.all) {
		const struct code_place *place = &question->place;
		uint64_t id = module_info(place->module)->id;
		uint32_t before = intern_count(&refreshed);
		bool is_last_try = left-- > MAX_RETRIED || question->tag < expired_below ||
				   place->module->abandoned;

		if (intern_add(&refreshed, &id, sizeof(id)) == before)
			module_refresh_generated(place->module);

		names.all.count = 0;
		module_name_generated(place, &names);
		if (names.all.count)
			accept(context, &(struct naming){ question->tag, names.all.items,
							  names.all.count, place->address });
		if (names.all.count || is_last_try)
			module_release(place->module);
		else
			namer->generated.all.items[kept++] = *question;
	}
	namer->generated.all.count = kept;
}

void namer_collect(struct namer *namer, naming_handler *accept, void *context)
{
	struct answers ready;
	size_t first_name = 0;

	pthread_mutex_lock(&namer->lock);
	ready = namer->answers;
	namer->answers = (struct answers){ 0 };
	pthread_mutex_unlock(&namer->lock);

	vec_each(naming, &ready.namings) {
		if (naming->count)
			naming->names = &ready.names.all.items[first_name];
		first_name += naming->count;
		accept(context, naming);
	}
	free_answers(&ready);
}

struct namer_progress namer_progress(const struct namer *namer)
{
	/* Read first, so that it is never the larger. */
	uint64_t answered = namer->answered_count;

	return (struct namer_progress){ namer->asked_count, answered };
}

pthread_t namer_thread(const struct namer *namer)
{
	return namer->thread;
}
