#include "analysis/roles.h"

#include "analysis/known_names.h"
#include "base/pattern.h"
#include "base/text.h"
#include "profile/labels.h"

/* clang-format off */

static const char plumbing[] =
	/* The start of a thread, and the insides of a C library. */
	"__* _start start_thread clone clone3 futex_wait lll_* libc_start_main_stage2 "
	/* C++, Rust and Go. */
	"std::mutex::* std::lock_guard* std::unique_lock* std::sys::* runtime.futex* runtime.note* "
	"runtime.gopark* runtime.goexit "
	/* PostgreSQL. */
	"WaitEventSetWait* WaitLatch* ProcSleep WaitOnLock LockAcquire* PGSemaphore* SetLatch "
	"ProcWakeup ProcLockWakeup CleanUpLock LockRelease* ProcReleaseLocks ResourceOwnerRelease*";

static const char kernel_plumbing[] = "*schedule* *wake*";

static const char c_library_files[] = "libc.so* libc-2.* libc.musl* libpthread* libstdc++* ld-*";

/* The C library, where it is linked statically. */
static const char c_library_functions[] =
	"pthread_* sem_* syscall nanosleep clock_nanosleep usleep sleep read write pread* pwrite* "
	"poll ppoll select pselect epoll_* accept accept4 connect recv recvfrom recvmsg send sendto "
	"sendmsg fsync fdatasync flock wait4 waitpid";

/* Libraries that are usually compiled into the program. */
static const char library_functions[] =
	"std::* core::* alloc::* tokio::* mio::* parking_lot* crossbeam* rayon* "
	"absl::* boost::* folly::* io_uring_* _io_uring_* "
	"runtime.* runtime/* internal/* syscall.* sync.* os.* io.* net.* net/* bufio.* time.* "
	"context.* crypto/* database/* encoding/* compress/* fmt.* io/* log.* log/* os/* reflect.* "
	"vendor/* golang.org/x/* google.golang.org/grpc* "
	"uv_* v8::* node::* Builtins_* Py* _Py*";

/* What comes with a managed language. */
static const char managed_library_functions[] =
	"java.* javax.* jdk.* sun.* *(threading.py) *(queue.py) *(selectors.py)";

/* clang-format on */

static bool is_system_path(const char *path)
{
	return text_starts(path, "/usr/include/") || text_starts(path, "/rustc/") ||
	       (strstr(path, ".so") &&
		(text_starts(path, "/usr/lib") || text_starts(path, "/lib")));
}

static enum role role_of_native(const char *function, bool in_c_library, bool inlined)
{
	if (patterns_match(plumbing, function) || (in_c_library && inlined))
		return ROLE_PLUMBING;
	if (in_c_library || patterns_match(c_library_functions, function))
		return ROLE_CALL;
	return patterns_match(library_functions, function) ? ROLE_LIBRARY : ROLE_OWN;
}

enum role role_of(const struct recording *recording, const struct frame *frame, uint32_t nth)
{
	bool in_c_library = patterns_match(c_library_files, frame_file_name(recording, frame));

	if (frame->kind == FRAME_KERNEL && !frame->name_count)
		return ROLE_KERNEL;
	if (frame->kind == FRAME_MARKER || !frame->name_count)
		return in_c_library ? ROLE_PLUMBING : ROLE_UNNAMED;

	const struct frame_name *name = &recording->names.items[frame->first_name + nth];
	char function[PLAIN_NAME_BYTES];

	known_names_plain(recording_text(recording, name->function), function);
	if (frame->kind == FRAME_KERNEL)
		return patterns_match(kernel_plumbing, function) ? ROLE_PLUMBING : ROLE_KERNEL;
	if (frame->kind == FRAME_JIT)
		return patterns_match(managed_library_functions, function) ? ROLE_LIBRARY
									   : ROLE_OWN;

	enum role role = role_of_native(function, in_c_library, nth);

	if (role == ROLE_OWN &&
	    (is_system_path(recording_text(recording, name->source)) ||
	     is_system_path(recording_text(recording, recording->files.items[frame->file].path))))
		return ROLE_LIBRARY;
	return role;
}
