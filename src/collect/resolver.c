#include "collect/resolver.h"

#include "base/log.h"
#include "base/text.h"

enum kernel_role {
	ROLE_PLAIN,
	ROLE_HOOK,	/* calls our BPF programs */
	ROLE_INTERRUPT, /* the next frame is where it interrupted, not a return address */
	ROLE_HANDLER,	/* the frames outside it are those of the thread that was interrupted */
	ROLE_EXEC,	/* the user registers belong to an address space that is gone */
};

static const struct {
	const char *prefix;
	enum kernel_role role;
} kernel_roles[] = {
	{ "bpf_trace_run", ROLE_HOOK },
	{ "__bpf_trace_", ROLE_HOOK },
	{ "__traceiter_", ROLE_HOOK },
	{ "asm_", ROLE_INTERRUPT },
	{ "el1h_64_irq", ROLE_INTERRUPT },
	{ "load_elf_binary", ROLE_EXEC },
	{ "begin_new_exec", ROLE_EXEC },
	{ "trace_call_bpf", ROLE_HOOK },
	{ "kprobe_", ROLE_HOOK },
	{ "handle_softirqs", ROLE_HANDLER },
	{ "__do_softirq", ROLE_HANDLER },
	{ "__sysvec_", ROLE_HANDLER },
	{ "__common_interrupt", ROLE_HANDLER },
	{ "handle_irq_event", ROLE_HANDLER },
	{ "gic_handle_irq", ROLE_HANDLER },
	{ "do_interrupt_handler", ROLE_HANDLER },
	{ "flush_smp_call_function_queue", ROLE_HANDLER },
	{ "opt_pre_handler", ROLE_HOOK },
	{ "optimized_callback", ROLE_HOOK },
};

struct error *resolver_init(struct resolver *resolver, size_t descriptors)
{
	*resolver = (struct resolver){ .spaces = spaces_new(descriptors) };
	return namer_start(&resolver->namer);
}

static void free_caches(struct resolver *resolver)
{
	intern_free(&resolver->places);
	vec_free(&resolver->place_frames);
	intern_free(&resolver->kernel_addresses);
	vec_free(&resolver->kernel_frames);
	resolver->recorder = NULL;
}

void resolver_free(struct resolver *resolver)
{
	free_caches(resolver);
	if (resolver->namer)
		namer_free(resolver->namer);
	spaces_free(resolver->spaces);
	if (resolver->kernel)
		kernel_symbols_free(resolver->kernel);
	vec_free(&resolver->chain.frames);
}

/* Reading kallsyms takes about 0.1 s, which need not delay the start. */
static struct kernel_symbols *kernel_symbols(struct resolver *resolver)
{
	if (!resolver->kernel) {
		resolver->kernel = kernel_symbols_load();
		if (kernel_symbols_hidden(resolver->kernel))
			log_warning(
				"the kernel hides its symbols, so kernel frames have no names\n"
				"Run as root or with CAP_SYSLOG, and kernel.kptr_restrict below 2.");
	}
	return resolver->kernel;
}

static uint32_t kernel_index(struct resolver *resolver, uint64_t address)
{
	uint32_t index = intern_add(&resolver->kernel_addresses, &address, sizeof(address));

	if (index == resolver->kernel_frames.count) {
		struct kernel_name name = kernel_symbols_find(kernel_symbols(resolver), address);
		struct kernel_frame *frame = vec_at(&resolver->kernel_frames, index);

		for (size_t i = 0; name.function && i < ARRAY_SIZE(kernel_roles); i++)
			if (text_starts(name.function, kernel_roles[i].prefix))
				frame->role = kernel_roles[i].role;
	}
	return index;
}

/* Only offsets are recorded, so a recording does not give away where the kernel is. */
static uint32_t kernel_frame(struct resolver *resolver, uint32_t index)
{
	struct kernel_frame *known = &resolver->kernel_frames.items[index];
	struct recorder *recorder = resolver->recorder;

	if (known->written)
		return known->frame;

	const uint64_t *address = intern_key(&resolver->kernel_addresses, index);
	struct kernel_name name = kernel_symbols_find(resolver->kernel, *address);
	autofree char *path = xasprintf("[%s]", name.module ?: "kernel");
	struct frame_names names = { .count = 1 };

	names.frame = recorder_frame(recorder, FRAME_KERNEL, recorder_file(recorder, path, ""),
				     name.function ? name.offset : 0);
	names.names[0].function = recorder_string(recorder, name.function ?: MARKER_UNKNOWN);
	recorder_names(recorder, &names);
	known->written = true;
	return known->frame = names.frame;
}

struct kernel_chain {
	uint32_t indexes[KERNEL_STACK_MAX_FRAMES];
	size_t first; /* the frames before it are the profiler's own */
	size_t count;
	bool in_exec;
};

static void read_kernel_chain(struct resolver *resolver, const struct raw_stacks *raw,
			      struct kernel_chain *chain)
{
	enum kernel_role previous = ROLE_INTERRUPT;

	chain->first = 0;
	chain->in_exec = false;
	chain->count = MIN(raw->kernel_frames, ARRAY_SIZE(chain->indexes));
	for (size_t i = 0; i < chain->count; i++) {
		chain->indexes[i] =
			kernel_index(resolver, raw->kernel[i] - (previous != ROLE_INTERRUPT));
		previous = resolver->kernel_frames.items[chain->indexes[i]].role;
		chain->in_exec |= previous == ROLE_EXEC;
		if (previous == ROLE_HOOK && (!chain->first || chain->first == i))
			chain->first = i + 1;
	}
}

static uint32_t user_frame(struct resolver *resolver, const struct code_place *place)
{
	struct recorder *recorder = resolver->recorder;

	if (!place->module)
		return recorder_marker(recorder, MARKER_UNKNOWN);

	const struct module_info *info = module_info(place->module);
	uint64_t key[] = { info->id, place->address, place->version };
	uint32_t index = intern_add(&resolver->places, key, sizeof(key));

	if (index == resolver->place_frames.count) {
		uint32_t frame = recorder_frame(recorder, info->generated ? FRAME_JIT : FRAME_USER,
						recorder_file(recorder, info->path, info->build_id),
						place->address);

		vec_push(&resolver->place_frames, frame);
		namer_ask(resolver->namer, place, frame);
	}
	return resolver->place_frames.items[index];
}

static uint32_t user_stack(struct resolver *resolver, pid_t pid, uint64_t time_ns,
			   const struct raw_stacks *raw)
{
	struct user_snapshot snapshot = { time_ns, raw->regs, raw->user, raw->user_bytes };
	struct call_chain *chain = &resolver->chain;

	spaces_unwind(resolver->spaces, pid, &snapshot, chain);

	uint32_t stack = chain->reached_root ? EMPTY_STACK
					     : resolver_marker_stack(resolver, MARKER_TRUNCATED);

	for (size_t i = chain->frames.count; i--;)
		stack = recorder_stack(resolver->recorder, stack,
				       user_frame(resolver, &chain->frames.items[i]));
	return stack;
}

uint32_t resolver_stack(struct resolver *resolver, pid_t pid, uint64_t time_ns,
			const struct raw_stacks *raw)
{
	struct recorder *recorder = resolver->recorder;
	struct kernel_chain kernel;
	uint32_t stack = EMPTY_STACK;

	read_kernel_chain(resolver, raw, &kernel);
	if (raw->regs->abi != USER_ABI_NONE && !kernel.in_exec)
		stack = user_stack(resolver, pid, time_ns, raw);
	if (kernel.count == KERNEL_STACK_MAX_FRAMES)
		stack = recorder_stack(recorder, stack,
				       recorder_marker(recorder, MARKER_TRUNCATED));
	if (kernel.count && kernel_symbols_hidden(resolver->kernel))
		kernel.first = kernel.count - 1;
	for (size_t i = kernel.count; i-- > kernel.first;)
		stack = recorder_stack(recorder, stack, kernel_frame(resolver, kernel.indexes[i]));
	return stack ?: resolver_marker_stack(resolver, MARKER_UNKNOWN);
}

uint32_t resolver_interrupt_stack(struct resolver *resolver, const struct raw_stacks *raw)
{
	struct kernel_chain kernel;
	uint32_t stack = EMPTY_STACK;
	size_t handler;

	read_kernel_chain(resolver, raw, &kernel);
	for (handler = kernel.first; handler < kernel.count; handler++)
		if (resolver->kernel_frames.items[kernel.indexes[handler]].role == ROLE_HANDLER)
			break;
	for (size_t i = handler + 1; handler < kernel.count && i-- > kernel.first;)
		stack = recorder_stack(resolver->recorder, stack,
				       kernel_frame(resolver, kernel.indexes[i]));
	return stack;
}

uint32_t resolver_marker_stack(struct resolver *resolver, const char *marker)
{
	return recorder_stack(resolver->recorder, EMPTY_STACK,
			      recorder_marker(resolver->recorder, marker));
}

static void record_naming(void *recorder, const struct naming *naming)
{
	struct frame_names names = {
		.frame = (uint32_t)naming->tag,
		.function_start = naming->function_start,
		.count = (uint32_t)MIN(naming->count, FRAME_MAX_NAMES),
	};

	for (uint32_t i = 0; i < names.count; i++) {
		names.names[i].function = recorder_string(recorder, naming->names[i].function);
		names.names[i].source = recorder_string(recorder, naming->names[i].file ?: "");
		names.names[i].line = naming->names[i].line;
	}
	recorder_names(recorder, &names);
}

void resolver_take_names(struct resolver *resolver)
{
	namer_collect(resolver->namer, false, record_naming, resolver->recorder);
	spaces_trim(resolver->spaces);
}

void resolver_await_names(struct resolver *resolver)
{
	namer_collect(resolver->namer, true, record_naming, resolver->recorder);
}

void resolver_forget_recording(struct resolver *resolver)
{
	free_caches(resolver);
	spaces_trim(resolver->spaces);
}
