#include "collect/resolver.h"

#include "base/text.h"

#define RUN_PLACES 12

enum kernel_role {
	ROLE_PLAIN,
	ROLE_HOOK,	/* calls our BPF programs */
	ROLE_INTERRUPT, /* the next frame is where it interrupted, not a return address */
	ROLE_HANDLER,	/* the frames outside it are those of the thread that was interrupted */
	ROLE_WAKE,	/* wakes one given task */
	ROLE_TIMER,	/* if it does that itself, and not through a wait queue, a limit ran out */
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
	{ "try_to_wake_up", ROLE_WAKE },
	{ "wake_up_process", ROLE_WAKE },
	{ "hrtimer_wakeup", ROLE_TIMER },
	{ "process_timeout", ROLE_TIMER },
	{ "call_timer_fn", ROLE_TIMER },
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

void resolver_free(struct resolver *resolver)
{
	intern_free(&resolver->kernel_addresses);
	vec_free(&resolver->kernel_frames);
	intern_free(&resolver->kernel_parts);
	vec_free(&resolver->place_frames);
	memo_free(&resolver->kernel_stacks);
	memo_free(&resolver->user_runs);
	memo_free(&resolver->joined_stacks);
}

static struct kernel_symbols *kernel_symbols(struct resolver *resolver)
{
	struct kernel_names *kernel = resolver->kernel;

	if (!kernel->symbols) {
		kernel->symbols = kernel_symbols_load(kernel->program);
		if (kernel_symbols_hidden(kernel->symbols))
			kernel->warn(
				"the kernel hides its symbols, so kernel frames have no names\n"
				"Run as root or with CAP_SYSLOG, and kernel.kptr_restrict below 2.");
	}
	return kernel->symbols;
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
	struct kernel_name name = kernel_symbols_find(kernel_symbols(resolver), *address);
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

static uint32_t make_kernel_part(struct resolver *resolver, const struct raw_stacks *raw)
{
	uint32_t frames[KERNEL_STACK_MAX_FRAMES + 1];
	struct kernel_chain kernel;
	size_t count = 0;

	read_kernel_chain(resolver, raw, &kernel);
	if (kernel.count == KERNEL_STACK_MAX_FRAMES)
		frames[count++] = recorder_marker(resolver->recorder, MARKER_TRUNCATED);
	if (kernel.count && kernel_symbols_hidden(kernel_symbols(resolver)))
		kernel.first = kernel.count - 1;
	for (size_t i = kernel.count; i-- > kernel.first;)
		frames[count++] = kernel_frame(resolver, kernel.indexes[i]);
	return 2 * intern_add(&resolver->kernel_parts, frames, count * sizeof(*frames)) +
	       kernel.in_exec;
}

uint32_t resolver_kernel_part(struct resolver *resolver, const struct raw_stacks *raw,
			      bool *has_user_part)
{
	uint32_t *known = memo_at(&resolver->kernel_stacks, raw->kernel,
				  raw->kernel_frames * sizeof(*raw->kernel));

	if (*known == MEMO_NONE)
		*known = make_kernel_part(resolver, raw);
	*has_user_part = raw->regs->abi != USER_ABI_NONE && !(*known % 2);
	return *known / 2;
}

static uint32_t frame_at(struct resolver *resolver, uint32_t place)
{
	if (place == PLACE_UNMAPPED)
		return recorder_marker(resolver->recorder, MARKER_UNKNOWN);
	if (place == PLACE_GAP)
		return recorder_marker(resolver->recorder, MARKER_GAP);
	return resolver->place_frames.items[place];
}

static uint32_t truncated_stack(struct resolver *resolver, enum truncation cause)
{
	struct recorder *recorder = resolver->recorder;
	uint32_t *stack = &resolver->truncated_stacks[cause];
	struct frame_names names = { .count = 1 };

	if (*stack != EMPTY_STACK)
		return *stack;
	names.frame = recorder_frame(recorder, FRAME_MARKER, 0, cause);
	names.names[0].function = recorder_string(recorder, MARKER_TRUNCATED);
	recorder_names(recorder, &names);
	return *stack = recorder_stack(recorder, EMPTY_STACK, names.frame);
}

/* Stacks that differ near their leaves still share their outer runs. */
static uint32_t add_run(struct resolver *resolver, uint32_t stack, const uint32_t *places,
			size_t count)
{
	uint32_t key[2 + RUN_PLACES] = { stack, (uint32_t)count };

	memcpy(key + 2, places, count * sizeof(*places));

	uint32_t *known = memo_at(&resolver->user_runs, key, sizeof(key));

	if (*known != MEMO_NONE)
		return *known;
	while (count--)
		stack = recorder_stack(resolver->recorder, stack,
				       frame_at(resolver, places[count]));
	return *known = stack;
}

uint32_t resolver_user_stack(struct resolver *resolver, const struct chain_answer *chain)
{
	uint32_t stack =
		chain->reached_root ? EMPTY_STACK : truncated_stack(resolver, chain->truncation);

	for (size_t left = chain->count, count; left; left -= count) {
		count = MIN(left, RUN_PLACES);
		stack = add_run(resolver, stack, chain->places + left - count, count);
	}
	return stack;
}

static uint32_t join(struct resolver *resolver, uint32_t user_stack, uint32_t kernel_part)
{
	const uint32_t *frames = intern_key(&resolver->kernel_parts, kernel_part);
	size_t count = intern_key_size(&resolver->kernel_parts, kernel_part) / sizeof(*frames);
	uint32_t stack = user_stack;

	for (size_t i = 0; i < count; i++)
		stack = recorder_stack(resolver->recorder, stack, frames[i]);
	return stack ?: resolver_marker_stack(resolver, MARKER_UNKNOWN);
}

uint32_t resolver_join(struct resolver *resolver, uint32_t user_stack, uint32_t kernel_part)
{
	uint32_t key[] = { user_stack, kernel_part };
	uint32_t *known = memo_at(&resolver->joined_stacks, key, sizeof(key));

	if (*known == MEMO_NONE)
		*known = join(resolver, user_stack, kernel_part);
	return *known;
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

bool resolver_is_timeout(struct resolver *resolver, const struct raw_stacks *raw)
{
	struct kernel_chain kernel;

	read_kernel_chain(resolver, raw, &kernel);
	for (size_t i = kernel.first; i < kernel.count; i++) {
		enum kernel_role role = resolver->kernel_frames.items[kernel.indexes[i]].role;

		if (role != ROLE_WAKE)
			return role == ROLE_TIMER;
	}
	return false;
}

uint32_t resolver_marker_stack(struct resolver *resolver, const char *marker)
{
	return recorder_stack(resolver->recorder, EMPTY_STACK,
			      recorder_marker(resolver->recorder, marker));
}

static const char *text_after(const char *text)
{
	return text + strlen(text) + 1;
}

void resolver_take_place(struct resolver *resolver, const struct place_answer *place)
{
	struct recorder *recorder = resolver->recorder;
	uint32_t file = recorder_file(recorder, place->text, text_after(place->text));

	struct frame frame = { place->generated ? FRAME_JIT : FRAME_USER, file, place->address,
			       .is_interpreter = place->is_interpreter };

	vec_push(&resolver->place_frames, recorder_whole_frame(recorder, frame));
}

void resolver_take_names(struct resolver *resolver, const struct names_answer *answer)
{
	const char *at = (const char *)(answer + 1);
	struct frame_names names = {
		.frame = resolver->place_frames.items[answer->place],
		.function_start = answer->function_start,
		.count = (uint32_t)MIN(answer->count, FRAME_MAX_NAMES),
	};

	for (uint32_t i = 0; i < names.count; i++) {
		const char *function = at + sizeof(uint32_t), *source = text_after(function);

		memcpy(&names.names[i].line, at, sizeof(uint32_t));
		names.names[i].function = recorder_string(resolver->recorder, function);
		names.names[i].source = recorder_string(resolver->recorder, source);
		at = text_after(source);
	}
	recorder_names(resolver->recorder, &names);
}
