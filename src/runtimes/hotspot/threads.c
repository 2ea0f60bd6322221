#include "runtimes/hotspot/threads.h"

/* Java 13 replaced the chain of threads with an array. */
static uint64_t next_thread(struct vm *vm, uint64_t previous, uint64_t index)
{
	uint64_t list = vm_member(vm, 0, HOTSPOT_THREAD_LIST);

	if (!list)
		return index ? vm_member(vm, previous, HOTSPOT_THREAD_NEXT)
			     : vm_member(vm, 0, HOTSPOT_THREAD_FIRST);
	if (index >= vm_member(vm, list, HOTSPOT_LIST_LENGTH))
		return 0;
	return vm_word(vm, vm_member(vm, list, HOTSPOT_LIST_THREADS) + 8 * index);
}

static uint64_t return_address(struct vm *vm, uint64_t anchor, uint64_t sp)
{
#ifdef OFFCPU_X86
	/* The anchor's own pc may be missing, or be only near the call. */
	(void)anchor;
	return vm_word(vm, sp - 8);
#else
	(void)sp;
	return vm_member(vm, anchor, HOTSPOT_ANCHOR_PC);
#endif
}

size_t threads_last_frames(struct vm *vm, struct walked_frame frames[THREADS_MAX])
{
	uint64_t thread = 0;
	size_t count = 0;

	for (uint64_t i = 0; i < THREADS_MAX && (thread = next_thread(vm, thread, i)); i++) {
		uint64_t anchor = thread + vm_offset(vm, HOTSPOT_THREAD_ANCHOR);
		uint64_t sp = vm_member(vm, anchor, HOTSPOT_ANCHOR_SP);

		if (sp)
			frames[count++] = (struct walked_frame){
				.pc = return_address(vm, anchor, sp),
				.sp = sp,
				.fp = vm_member(vm, anchor, HOTSPOT_ANCHOR_FP),
				.is_caller = true,
			};
	}
	return count;
}
