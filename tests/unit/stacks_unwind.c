/* Unwinds this program's own threads, whose true stacks the source tells. */
#include "chains.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "unwind/rule.h"

#ifdef __clang__
#define own_frame __attribute__((noinline, disable_tail_calls))
#else
#define own_frame __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static struct spaces *spaces;
static struct call_chain chain;
static struct user_regs regs;
static uint8_t stack[256 * KIB];
static struct user_snapshot snapshot = { .regs = &regs, .stack = stack };
static const uint8_t *stack_top;

__attribute__((no_sanitize("address"))) static void keep(const ucontext_t *context, uint64_t known)
{
	const volatile uint8_t *from;

#ifdef OFFCPU_X86
	static const int slots[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
				     REG_RBP, REG_RSP, REG_R8,	REG_R9,	 REG_R10, REG_R11,
				     REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };

	for (int reg = 0; reg < USER_REG_COUNT; reg++)
		regs.value[reg] = context->uc_mcontext.gregs[slots[reg]];
#else
	memcpy(regs.value, context->uc_mcontext.regs, sizeof(context->uc_mcontext.regs));
	regs.value[USER_REG_SP] = context->uc_mcontext.sp;
	regs.value[USER_REG_PC] = context->uc_mcontext.pc;
#endif
	regs.abi = USER_ABI_64;
	regs.known = known | REG_BIT(USER_REG_SP) | REG_BIT(USER_REG_PC);
	from = (const uint8_t *)regs.value[USER_REG_SP];
	snapshot.stack_bytes = MIN((size_t)(stack_top - from), sizeof(stack));
	for (size_t i = 0; i < snapshot.stack_bytes; i++)
		stack[i] = from[i];
}

own_frame static void capture(void)
{
	ucontext_t context;

	getcontext(&context);
	keep(&context, REGS_CALLEE_SAVED);
}

static void find_stack_top(void)
{
	pthread_attr_t attributes;
	size_t bytes;
	void *base;

	pthread_getattr_np(pthread_self(), &attributes);
	pthread_attr_getstack(&attributes, &base, &bytes);
	pthread_attr_destroy(&attributes);
	stack_top = (uint8_t *)base + bytes;
}

static void expect(const char *frames, bool reached_root)
{
	autofree char *text = NULL;

	spaces_unwind(spaces, getpid(), &snapshot, &chain);
	text = chain_text(&chain);
	if (!strstr(text, frames) || chain.reached_root != reached_root)
		fail_msg("wanted %s, got %s (root %d)", frames, text, chain.reached_root);
}

/* The dynamic linker calls this before the program's own entry point. */
static void capture_early(int argc, char **argv, char **environment)
{
	(void)argc;
	(void)environment;
	stack_top = (uint8_t *)argv;
	capture();
}

__attribute__((used, section(".preinit_array"))) static __typeof__(capture_early) *early =
	capture_early;

/* Must run first, while the early snapshot is still there. */
static void test_dynamic_linker_is_a_root(void **state)
{
	(void)state;
	expect("capture;", true);
	assert_non_null(strstr(module_info(chain.frames.items[chain.frames.count - 1].module)->path,
			       "/ld-"));
}

own_frame static void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		capture();
}

own_frame static void test_recursion(void **state)
{
	size_t shallow;

	(void)state;
	recurse(1);
	expect("capture;recurse;recurse;test_recursion;", true);
	expect(";__libc_start_main;_start;", true);
	shallow = chain.frames.count;
	recurse(501);
	expect("recurse;test_recursion;", true);
	assert_int_equal(chain.frames.count, shallow + 500);
}

static void test_cut_or_zeroed_stack_has_no_root(void **state)
{
	size_t whole, readable;

	(void)state;
	recurse(500);
	whole = snapshot.stack_bytes;
	snapshot.stack_bytes = 6 * KIB;
	expect("capture;", false);
	snapshot.stack_bytes = whole;
	/* Whole pages fail to be read. A lone 0 for a return address is the base of a fiber. */
	readable = 8 * KIB - regs.value[USER_REG_SP] % (4 * KIB);
	memset(stack + readable, 0, whole - readable);
	expect("capture;", false);
	vec_each(place, &chain.frames)
		assert_non_null(place->module);
}

static void test_32_bit_gives_the_leaf(void **state)
{
	(void)state;
	capture();
	regs.abi = USER_ABI_32;
	expect("capture;", false);
	assert_int_equal(chain.frames.count, 1);
}

own_frame static int compare_and_capture(const void *a, const void *b)
{
	capture();
	return *(const int *)a - *(const int *)b;
}

own_frame static void test_through_qsort(void **state)
{
	int numbers[] = { 3, 1, 2, 5, 4 };

	(void)state;
	qsort(numbers, ARRAY_SIZE(numbers), sizeof(*numbers), compare_and_capture);
	expect("capture;compare_and_capture;", true);
	expect(";test_through_qsort;", true);
}

own_frame static void handle_signal(int number)
{
	(void)number;
	capture();
}

own_frame static void test_through_signal(void **state)
{
	(void)state;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle_signal }, NULL);
	raise(SIGUSR1);
	expect("capture;handle_signal;", true);
	expect(";test_through_signal;", true);
}

own_frame static void *thread_body(void *unused)
{
	find_stack_top();
	capture();
	return unused;
}

static void test_thread(void **state)
{
	pthread_t thread;

	(void)state;
	pthread_create(&thread, NULL, thread_body, NULL);
	pthread_join(thread, NULL);
	find_stack_top();
	expect("capture;thread_body;", true);
}

static void test_coroutine(void **state)
{
	static uint8_t own_stack[64 * KIB] __attribute__((aligned(16)));
	ucontext_t here, there;

	(void)state;
	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = own_stack, .ss_size = sizeof(own_stack) };
	there.uc_link = &here;
	makecontext(&there, capture, 0);
	stack_top = own_stack + sizeof(own_stack);
	swapcontext(&here, &there);
	find_stack_top();
	expect("capture;", true);
	assert_int_equal(chain.frames.count, 2);
}

static volatile sig_atomic_t interrupted;

static void keep_interrupted(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)info;
	keep(context, USER_REGS_ALL);
	interrupted = true;
}

own_frame static void work_until_interrupted(void)
{
	struct timespec now;
	char text[64];

	while (!interrupted) {
		clock_gettime(CLOCK_MONOTONIC, &now);
		snprintf(text, sizeof(text), "%ld", now.tv_nsec);
	}
}

/* Prologues, epilogues, the PLT and the vDSO all get their turn. */
own_frame static void test_any_instruction(void **state)
{
	struct sigaction action = { .sa_sigaction = keep_interrupted, .sa_flags = SA_SIGINFO };

	(void)state;
	sigaction(SIGALRM, &action, NULL);
	for (int i = 0; i < 2000; i++) {
		interrupted = false;
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 50 }, NULL);
		work_until_interrupted();
		expect("test_any_instruction;", true);
	}
}

own_frame static void test_generated_code(void **state)
{
	/* Makes a frame-pointer frame and calls its argument. */
#ifdef OFFCPU_X86
	static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
	static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					 0xd65f03c0 };
#endif
	char *page = mmap(NULL, 8 * KIB, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	/* Sanitizers read the bytes before a function that is called through a pointer. */
	char *start = memcpy(page + 64, code, sizeof(code));

	(void)state;
	__builtin___clear_cache(start, start + sizeof(code));
	((void (*)(void (*)(void)))start)(capture);
	snapshot.time_ns += 10 * NS_PER_S;
	expect("test_generated_code;", true);
	assert_true(module_info(chain.frames.items[1].module)->generated);
	assert_in_range(chain.frames.items[1].address, (uintptr_t)start,
			(uintptr_t)start + sizeof(code));
	munmap(page, 8 * KIB);
}

#ifdef OFFCPU_X86
/* The state just after the system call, as if `capture` had called clone. */
static void test_clone(void **state)
{
	static const char call[] = "\xb8\x38\0\0\0\x0f\x05";
	extern int __clone(int (*)(void *), void *, int, void *, ...);
	const char *found = memmem((const void *)__clone, 128, call, sizeof(call) - 1);

	(void)state;
	if (!found)
		skip();
	capture();
	snapshot.stack_bytes = MIN(snapshot.stack_bytes + 8, sizeof(stack));
	memmove(stack + 8, stack, snapshot.stack_bytes - 8);
	memcpy(stack, &regs.value[USER_REG_PC], 8);
	regs.value[USER_REG_SP] -= 8;
	regs.value[USER_REG_PC] = (uintptr_t)found + sizeof(call) - 1;
	regs.known |= REG_BIT(REG_RESULT);
	regs.value[REG_RESULT] = 1234;
	expect("clone;capture;", true);
	regs.value[REG_RESULT] = 0;
	expect("clone;", true);
	assert_int_equal(chain.frames.count, 1);
}

/* At its system call, vfork has popped the return address into di. */
static void test_vfork(void **state)
{
	const char *found = memmem(dlsym(RTLD_DEFAULT, "__vfork"), 32, "\x0f\x05", 2);

	(void)state;
	assert_non_null(found);
	capture();
	regs.value[5] = regs.value[USER_REG_PC];
	regs.value[USER_REG_PC] = (uintptr_t)found + 2;
	expect("vfork;", false);
	regs.known |= REG_BIT(5);
	expect("vfork;capture;", true);
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_dynamic_linker_is_a_root),
		cmocka_unit_test(test_recursion),
		cmocka_unit_test(test_cut_or_zeroed_stack_has_no_root),
		cmocka_unit_test(test_32_bit_gives_the_leaf),
		cmocka_unit_test(test_through_qsort),
		cmocka_unit_test(test_through_signal),
		cmocka_unit_test(test_thread),
		cmocka_unit_test(test_any_instruction),
		cmocka_unit_test(test_generated_code),
#ifdef OFFCPU_X86
		cmocka_unit_test(test_clone),
		cmocka_unit_test(test_vfork),
#endif
		cmocka_unit_test(test_coroutine),
	};
	int failed;

	find_stack_top();
	spaces = spaces_new(64);
	spaces_load(spaces, getpid());
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	spaces_free(spaces);
	vec_free(&chain.frames);
	return failed;
}
