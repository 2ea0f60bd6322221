#include "runtimes/v8/functions.h"

#include "base/buffer.h"
#include "base/text.h"

#define ANONYMOUS "<anonymous>"
/* Under a debugger, Node 20 puts a DebugInfo between a function and its script. */
#define DEBUG_INFO_SCRIPT 24

void v8_functions_drop_cache(struct v8_functions *functions)
{
	intern_free(&functions->objects);
	vec_free(&functions->object_functions);
}

void v8_functions_free(struct v8_functions *functions)
{
	v8_functions_drop_cache(functions);
	intern_free(&functions->names);
	intern_free(&functions->chains);
}

/* A function or script without a name has a small integer or `undefined` in its place. */
static char *read_optional(const struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	uint64_t name;

	if (!v8_read(heap, object, offset, &name, sizeof(name)))
		return NULL;
	if (!v8_is_object(name))
		return xstrdup("");

	uint32_t type = v8_type(heap, name);

	return type >= V8_FIRST_NONSTRING_TYPE && type != V8_NO_TYPE ? xstrdup("")
								     : v8_string(heap, name);
}

/* Failing its own name, a function has the one that V8 inferred from what it was assigned to. */
static char *read_name(const struct v8_heap *heap, uint64_t shared)
{
	const struct v8_description *shape = &heap->shape;
	uint64_t scope = v8_word(heap, shared, shape->shared_name);

	if (!v8_is(heap, scope, V8_TYPE_SCOPE))
		return v8_string(heap, scope);

	uint64_t offset = v8_scope_name_at(shape, v8_word(heap, scope, shape->scope_local_count));
	autofree char *name = read_optional(heap, scope, offset);

	if (!name || *name)
		return take(name);
	return read_optional(heap, scope, offset + V8_INFERRED_NAME) ?: take(name);
}

/* Node's own modules keep their whole names, as in node:internal/timers. */
static const char *short_name(const char *file)
{
	const char *slash = strrchr(file, '/');

	return slash && slash[1] && !text_starts(file, "node:") ? slash + 1 : file;
}

/* The process runs on meanwhile, so the check is made both before and after. */
static uint32_t read_function(struct v8_functions *functions, const struct v8_heap *heap,
			      uint64_t shared, uint32_t check)
{
	uint64_t script = v8_word(heap, shared, heap->shape.shared_script);
	autovec struct buffer key = { 0 };

	if (!v8_is(heap, shared, V8_TYPE_SHARED) || v8_check_of(heap, shared) != check ||
	    v8_type(heap, script) == V8_NO_TYPE)
		return V8_UNREADABLE;
	if (!v8_is(heap, script, V8_TYPE_SCRIPT))
		script = v8_word(heap, script, DEBUG_INFO_SCRIPT);
	if (!v8_is(heap, script, V8_TYPE_SCRIPT))
		return V8_BUILT_IN;

	autofree char *name = read_name(heap, shared);
	autofree char *file = read_optional(heap, script, heap->shape.script_name);

	if (!name || !file || v8_check_of(heap, shared) != check)
		return V8_UNREADABLE;

	autofree char *function =
		xasprintf("%s (%s)", *name ? name : ANONYMOUS, *file ? short_name(file) : "eval");

	buffer_add(&key, function, strlen(function) + 1);
	buffer_add(&key, file, strlen(file) + 1);
	return intern_add(&functions->names, key.items, key.count);
}

uint32_t v8_functions_find(struct v8_functions *functions, const struct v8_heap *heap,
			   uint64_t shared, uint32_t check)
{
	uint64_t key[] = { shared, check };
	uint32_t object = intern_find(&functions->objects, key, sizeof(key));

	if (object != INTERN_NONE)
		return functions->object_functions.items[object];

	uint32_t number =
		functions->is_full ? V8_UNREADABLE : read_function(functions, heap, shared, check);

	if (number != V8_UNREADABLE) {
		intern_add(&functions->objects, key, sizeof(key));
		vec_push(&functions->object_functions, number);
	}
	return number;
}

uint32_t v8_functions_chain(struct v8_functions *functions, const uint32_t *numbers, size_t count)
{
	return functions->is_full
		       ? intern_find(&functions->chains, numbers, count * sizeof(*numbers))
		       : intern_add(&functions->chains, numbers, count * sizeof(*numbers));
}

void v8_functions_name(const struct v8_functions *functions, uint64_t chain,
		       struct source_names *names)
{
	if (chain >= intern_count(&functions->chains))
		return;

	const uint32_t *numbers = intern_key(&functions->chains, chain);

	for (size_t i = 0; i < intern_key_size(&functions->chains, chain) / sizeof(*numbers); i++) {
		const char *function = intern_text(&functions->names, numbers[i]);
		const char *file = function + strlen(function) + 1;

		vec_push(&names->all, (struct source_name){ function, *file ? file : NULL, 0 });
	}
}
