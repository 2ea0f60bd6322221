#include "capture/decode.h"

#include <sys/sysmacros.h>

#include "base/cursor.h"
#include "capture/event.h"
#include "capture/sample_regs.h"

/* Every record but a sample ends in its time and its event's id. */
#define TRAILER_BYTES 16

/* The size of the managed_stack at the cursor, or 0 if it is not whole. */
static size_t whole_managed_bytes(struct cursor in)
{
	struct managed_stack stack;

	cursor_copy(&in, &stack, sizeof(stack));
	if (in.failed || stack.count > MANAGED_MAX_FRAMES ||
	    in.left < stack.count * sizeof(*stack.frames))
		return 0;
	return managed_stack_bytes(&stack);
}

/* Also replaces the time, if the record has its own. */
static bool check_tracer_record(const void *data, size_t bytes, uint64_t *time_ns)
{
	struct cursor in = cursor_over(data, bytes);
	struct birth_record birth;
	struct stacks_record stacks;
	struct pieces_record pieces;

	switch ((uint16_t)cursor_u32(&in)) {
	case RECORD_BIRTH:
		in = cursor_over(data, bytes);
		cursor_copy(&in, &birth, sizeof(birth));
		return !in.failed && in.left >= birth.command_bytes;
	case RECORD_WAIT:
		return bytes >= sizeof(struct wait_record);
	case RECORD_OBJECT:
		return bytes >= sizeof(struct object_record);
	case RECORD_EXIT:
		return bytes >= sizeof(struct exit_record);
	case RECORD_STACKS:
	case RECORD_WAKER:
	case RECORD_SAMPLED:
	case RECORD_STACK_PART:
		in = cursor_over(data, bytes);
		cursor_copy(&in, &stacks, sizeof(stacks));
		if (stacks.head.type == RECORD_SAMPLED)
			*time_ns = stacks.wait_start_ns ?: *time_ns;
		cursor_bytes(&in, 8ULL * stacks.kernel_frames);
		return !in.failed && bytes >= stacks_record_bytes(&stacks) &&
		       (!stacks.managed_bytes || stacks.managed_bytes == whole_managed_bytes(in));
	case RECORD_PIECES:
		in = cursor_over(data, bytes);
		cursor_copy(&in, &pieces, sizeof(pieces));
		*time_ns = pieces.time_ns ?: *time_ns;
		return !in.failed && in.left >= pieces.bytes;
	default:
		return false;
	}
}

static bool decode_output(struct decoder *decoder, struct cursor *in)
{
	uint64_t time_ns = cursor_u64(in);
	uint32_t bytes = cursor_u32(in);
	const void *data = cursor_bytes(in, bytes);

	if (!data || !check_tracer_record(data, bytes, &time_ns))
		return false;
	if (parts_concern(data))
		return parts_take(&decoder->parts, data, time_ns, &decoder->messages);
	memcpy(merge_add(&decoder->messages, MESSAGE_TRACER, time_ns, bytes), data, bytes);
	return true;
}

static void decode_regs(struct cursor *in, struct user_regs *regs)
{
	uint64_t abi = cursor_u64(in);

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	regs->abi = abi == PERF_SAMPLE_REGS_ABI_64 ? USER_ABI_64 : USER_ABI_32;
	for (int nth = 0; nth < USER_REG_COUNT; nth++) {
		int number = sample_reg_number(nth);

		/* An NMI in the kernel reports the registers that it cannot recover as -1. */
		regs->value[number] = cursor_u64(in);
		if (regs->value[number] != UINT64_MAX)
			regs->known |= 1ULL << number;
	}
	if (!regs->value[USER_REG_PC])
		regs->abi = USER_ABI_NONE;
}

static bool decode_sample(struct decoder *decoder, const struct source *source, struct cursor *in)
{
	struct sample_message sample = {
		.selector = (uint32_t)source->selector,
		.generation = source->generation,
		.halvings = (uint8_t)source->halvings,
		.opened_for = source->opened_for,
	};
	__u64 kernel[KERNEL_STACK_MAX_FRAMES];

	sample.pid = (pid_t)cursor_u32(in);
	sample.tid = (pid_t)cursor_u32(in);

	uint64_t time_ns = cursor_u64(in);

	sample.period = source->period ?: cursor_u64(in);
	for (uint64_t left = cursor_u64(in); left && !in->failed; left--) {
		uint64_t address = cursor_u64(in);

		if (address < PERF_CONTEXT_MAX && sample.kernel_frames < ARRAY_SIZE(kernel))
			kernel[sample.kernel_frames++] = address;
	}
	decode_regs(in, &sample.regs);

	/* The stack takes its full size in the ring, and then says how much of that is real. */
	uint64_t room = cursor_u64(in);
	const void *stack = cursor_bytes(in, room);
	uint64_t used = room ? cursor_u64(in) : 0;

	if (in->failed || used > room)
		return false;
	sample.user_bytes = (uint32_t)used;
	sample.stack_went_ahead = !room && sample.regs.abi == USER_ABI_64;

	size_t kernel_bytes = sample.kernel_frames * sizeof(*kernel);
	void *to = merge_add(&decoder->messages, MESSAGE_SAMPLE, time_ns,
			     sizeof(sample) + kernel_bytes + used);

	memcpy(mempcpy(mempcpy(to, &sample, sizeof(sample)), kernel, kernel_bytes), stack, used);
	return true;
}

static bool decode_map(struct decoder *decoder, struct cursor *in, uint64_t time_ns)
{
	struct map_message map = { .pid = (pid_t)cursor_u32(in) };

	cursor_u32(in);
	map.start = cursor_u64(in);
	map.end = map.start + cursor_u64(in);
	map.file_offset = cursor_u64(in);

	/* These are never a build ID, though another profiler's request can set that flag here. */
	uint32_t major_number = cursor_u32(in), minor_number = cursor_u32(in);

	map.device = makedev(major_number, minor_number);
	map.inode = cursor_u64(in);
	cursor_bytes(in, 16); /* generation, protection and flags */

	const char *path = cursor_string(in);
	size_t path_bytes = strlen(path) + 1;

	if (in->failed || map.end <= map.start)
		return false;

	struct map_message *to =
		merge_add(&decoder->messages, MESSAGE_MAP, time_ns, sizeof(map) + path_bytes);

	*to = map;
	memcpy(to->path, path, path_bytes);
	return true;
}

static bool add_task(struct decoder *decoder, enum message_kind kind, struct cursor *in,
		     uint64_t time_ns)
{
	struct task_message task = { .pid = (pid_t)cursor_u32(in) };

	if (kind == MESSAGE_EVENTS_GONE)
		cursor_u32(in); /* the parent */
	task.tid = (pid_t)cursor_u32(in);
	if (!in->failed)
		memcpy(merge_add(&decoder->messages, kind, time_ns, sizeof(task)), &task,
		       sizeof(task));
	return !in->failed;
}

static bool decode_rename(struct decoder *decoder, struct cursor *in, uint64_t time_ns)
{
	cursor_u32(in); /* the process */

	struct rename_message rename = { .tid = (pid_t)cursor_u32(in) };
	const char *name = cursor_string(in);

	if (in->failed)
		return false;
	memcpy(rename.comm, name, strnlen(name, COMM_BYTES - 1));
	memcpy(merge_add(&decoder->messages, MESSAGE_RENAME, time_ns, sizeof(rename)), &rename,
	       sizeof(rename));
	return true;
}

static bool decode_sideband(struct decoder *decoder, const struct perf_event_header *header,
			    struct cursor *in)
{
	struct cursor body = cursor_part(in, minus_or_zero(in->left, TRAILER_BYTES));
	uint64_t time_ns = cursor_u64(in);

	switch (header->type) {
	case PERF_RECORD_MMAP2:
		return decode_map(decoder, &body, time_ns);
	case PERF_RECORD_COMM:
		return header->misc & PERF_RECORD_MISC_COMM_EXEC
			       ? add_task(decoder, MESSAGE_EXEC, &body, time_ns)
			       : decode_rename(decoder, &body, time_ns);
	case PERF_RECORD_EXIT:
		return add_task(decoder, MESSAGE_EVENTS_GONE, &body, time_ns);
	case PERF_RECORD_LOST:
		cursor_u64(&body);
		decoder->lost += cursor_u64(&body);
		merge_add(&decoder->messages, MESSAGE_LOST, time_ns, 0);
		return !body.failed;
	case PERF_RECORD_THROTTLE:
		decoder->throttles++;
		return true;
	default:
		return true;
	}
}

static bool decode(struct decoder *decoder, struct cursor *in)
{
	struct perf_event_header header;
	struct source *source;

	cursor_copy(in, &header, sizeof(header));
	if (header.type != PERF_RECORD_SAMPLE)
		return !in->failed && decode_sideband(decoder, &header, in);

	uint64_t id = cursor_u64(in);

	HASH_FIND(hh, decoder->sources, &id, sizeof(id), source);
	if (!source)
		return false;
	return source->selector == EVENT_OUTPUT ? decode_output(decoder, in)
						: decode_sample(decoder, source, in);
}

void decode_record(void *context, const void *record, size_t bytes)
{
	struct decoder *decoder = context;
	struct cursor in = cursor_over(record, bytes);

	if (!decode(decoder, &in))
		decoder->damaged++;
}
