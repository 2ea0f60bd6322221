/*
 * A short symbol can make libiberty print gigabytes, or loop for years and print nothing. Its
 * callback interface keeps its state on the stack, so either is stopped by jumping out of it.
 */
#include "symbols/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

#define MAX_NAME_BYTES (8 * KIB)
#define MAX_CPU_NS (10 * NS_PER_MS)
#define TIMER_SIGNAL SIGVTALRM

struct attempt {
	sigjmp_buf escape;
	volatile sig_atomic_t running;
	size_t length;
	char text[MAX_NAME_BYTES + 1];
};

/* From the linker. libiberty is a static library, so its code lies between them. */
extern const char __executable_start[], etext[];

static void append(const char *text, size_t bytes, void *argument)
{
	struct attempt *attempt = argument;

	if (bytes > MAX_NAME_BYTES - attempt->length)
		siglongjmp(attempt->escape, 1);
	memcpy(attempt->text + attempt->length, text, bytes);
	attempt->length += bytes;
}

/* Inside the C library a lock may be held, so the jump then waits for the timer's next turn. */
static void on_timer(int number, siginfo_t *info, void *context)
{
	const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
	struct attempt *attempt = info->si_value.sival_ptr;
#ifdef __x86_64__
	uintptr_t pc = machine->gregs[REG_RIP];
#else
	uintptr_t pc = machine->pc;
#endif

	(void)number;
	if (info->si_code == SI_TIMER && attempt->running && pc >= (uintptr_t)__executable_start &&
	    pc < (uintptr_t)etext)
		siglongjmp(attempt->escape, 1);
}

/* Rust's older symbols are valid C++ ones too, so Rust goes first. */
static bool decode(struct attempt *attempt, const char *symbol)
{
	bool decoded;

	if (sigsetjmp(attempt->escape, 0)) {
		attempt->running = false;
		return false;
	}
	attempt->running = true;
	decoded = rust_demangle_callback(symbol, DMGL_NO_OPTS, append, attempt);
	if (!decoded) {
		attempt->length = 0;
		decoded = cplus_demangle_v3_callback(symbol, DMGL_ANSI, append, attempt);
	}
	attempt->running = false;
	attempt->text[attempt->length] = 0;
	return decoded && attempt->length;
}

static bool decode_in_time(struct attempt *attempt, const char *symbol)
{
	struct sigaction action = { .sa_sigaction = on_timer, .sa_flags = SA_SIGINFO | SA_RESTART };
	struct itimerspec limit = { .it_value.tv_nsec = MAX_CPU_NS,
				    .it_interval.tv_nsec = NS_PER_MS };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = TIMER_SIGNAL,
				  .sigev_value.sival_ptr = attempt };
	sigset_t wanted, before;
	timer_t timer;
	bool decoded;

	event._sigev_un._tid = gettid();
	if (sigaction(TIMER_SIGNAL, &action, NULL) ||
	    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer))
		return false;
	sigemptyset(&wanted);
	sigaddset(&wanted, TIMER_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &wanted, &before);
	timer_settime(timer, 0, &limit, NULL);
	decoded = decode(attempt, symbol);
	/* A jump from the handler leaves the signal blocked, and none may outlive `attempt`. */
	pthread_sigmask(SIG_UNBLOCK, &wanted, NULL);
	timer_delete(timer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return decoded;
}

/* Compilers put these after the name of a function that they split, clone or rename. */
static bool is_compiler_suffix(const char *text)
{
	static const char *const words[] = { "cold",	 "part",       "isra",	     "constprop",
					     "lto_priv", "localalias", "llvm",	     "__uniq",
					     "clone",	 "__part",     "specialized" };
	size_t length = strcspn(text, ".");

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strlen(words[i]) == length && !memcmp(text, words[i], length))
			return true;
	}
	return false;
}

static void drop_suffixes(char *name)
{
	for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		/* Rust's older mangling writes "::" as "..". */
		if (dot > name && dot[-1] != '.' && is_compiler_suffix(dot + 1)) {
			*dot = 0;
			return;
		}
	}
}

/* How much to leave out of a C++ name here: an ABI tag, or an enclosing function's parameters. */
static size_t clutter_bytes(const char *at, char previous)
{
	const char *end = at;
	int depth = 0;

	if (text_starts(at, "[abi:") && strchr(at, ']'))
		return strchr(at, ']') + 1 - at;
	if (*at != '(' ||
	    !(isalnum((unsigned char)previous) || (previous && strchr("_>)", previous))))
		return 0;
	do {
		depth += (*end == '(') - (*end == ')');
	} while (*++end && depth);
	if (text_starts(end, " const"))
		end += strlen(" const");
	return text_starts(end, "::") ? end - at : 0;
}

static void drop_clutter(char *name)
{
	char previous = 0, *to = name;

	for (const char *from = name; *from;) {
		size_t skipped = clutter_bytes(from, previous);

		if (skipped)
			from += skipped;
		else
			previous = *to++ = *from++;
	}
	*to = 0;
}

bool demangle_applies(const char *symbol)
{
	return text_starts(symbol, "_Z") || text_starts(symbol, "_R");
}

char *demangle_symbol(const char *symbol)
{
	/* glibc's internal alias of a function, after which its split-off parts are named. */
	bool is_alias = text_starts(symbol, "__GI_") && symbol[strlen("__GI_")];
	autofree char *name = xstrdup(symbol + (is_alias ? strlen("__GI_") : 0));
	struct attempt attempt;

	attempt.running = false;
	attempt.length = 0;
	drop_suffixes(name);
	if (!demangle_applies(name) || !decode_in_time(&attempt, name))
		return take(name);
	drop_clutter(attempt.text);
	return xstrdup(attempt.text);
}
