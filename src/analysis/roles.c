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
	"vendor/* golang.org/x/* google.golang.org/grpc*";

/* A program may have its runtime compiled in. */
static const char runtime_functions[] = "uv_* v8::* node::* Builtins_* Py* _Py*";

static const char runtime_files[] =
	"python python3* libpython3* _queue.cpython-* _asyncio.cpython-* select.cpython-* "
	"_socket.cpython-* _multiprocessing.cpython-* node nodejs libnode.so* libuv.so* "
	"java libjvm.so libjli.so libjava.so libnio.so libnet.so";

/* `synchronized` and Atomics.wait have no frame in the program's language. */
static const char runtime_waits[] = "ObjectMonitor::enter v8::internal::Builtin_AtomicsWait";

/* Work that a runtime does on the program's thread, and that its functions would not explain. */
static const char runtime_chores[] =
	"CompileBroker::compile_method_base InstanceKlass::initialize gc_collect_main "
	"v8::internal::Builtin_Json* v8::internal::Heap::CollectGarbage";

/* The steps from a call that a program makes to the parking of its thread. */
static const char managed_plumbing[] =
	"jdk.internal.misc.Unsafe.park jdk.internal.misc.Unsafe.unpark *.LockSupport.* "
	"*.AbstractQueuedSynchronizer.* *.AbstractQueuedLongSynchronizer.* *$ConditionNode.block "
	"*.ReentrantLock$* *.ReentrantReadWriteLock$Sync.* *.ForkJoinPool.managedBlock "
	"*.ForkJoinPool.unmanagedBlock java.lang.Object.wait0 java.lang.Thread.sleep0 "
	"java.lang.Thread.sleepNanos* *$$Lambda* java.lang.invoke.LambdaForm*";

static const char standard_functions[] =
	"java.* javax.* jdk.* sun.* com.sun.* *(threading.py) *(queue.py) *(selectors.py) *(node:*";

/* A class does not say where it was installed from, so these are the best-known ones. */
static const char package_functions[] =
	"jakarta.* kotlin.* kotlinx.* scala.* clojure.* org.apache.* org.springframework.* "
	"org.hibernate.* org.eclipse.jetty.* org.postgresql.* org.slf4j.* ch.qos.logback.* "
	"io.netty.* io.grpc.* com.zaxxer.* com.mysql.* com.google.common.* com.fasterxml.* "
	"okhttp3.* okio.*";

/* The first that a source's path contains decides. */
static const struct {
	const char *part;
	enum role role;
} managed_paths[] = {
	{ "/site-packages/", ROLE_LIBRARY },	{ "/dist-packages/", ROLE_LIBRARY },
	{ "/node_modules/", ROLE_LIBRARY },	{ "/lib/python3", ROLE_STANDARD },
	{ "/lib64/python3", ROLE_STANDARD },	{ "<frozen ", ROLE_STANDARD },
	{ "node:", ROLE_STANDARD },
};

/* clang-format on */

static bool is_system_path(const char *path)
{
	return text_starts(path, "/usr/include/") || text_starts(path, "/rustc/") ||
	       (strstr(path, ".so") &&
		(text_starts(path, "/usr/lib") || text_starts(path, "/lib")));
}

static enum role role_of_managed(const char *function, const char *source)
{
	if (patterns_match(managed_plumbing, function))
		return ROLE_PLUMBING;
	for (size_t i = 0; i < ARRAY_SIZE(managed_paths); i++)
		if (strstr(source, managed_paths[i].part))
			return managed_paths[i].role;
	if (patterns_match(standard_functions, function))
		return ROLE_STANDARD;
	return patterns_match(package_functions, function) ? ROLE_LIBRARY : ROLE_OWN;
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
	if (frame->kind == FRAME_MARKER &&
	    !strcmp(recording_function(recording, frame), MARKER_GAP))
		return ROLE_PLUMBING;
	if (frame->kind == FRAME_MARKER || !frame->name_count)
		return in_c_library ? ROLE_PLUMBING : ROLE_UNNAMED;

	const struct frame_name *name = &recording->names.items[frame->first_name + nth];
	char function[PLAIN_NAME_BYTES];

	known_names_plain(recording_text(recording, name->function), function);
	if (frame->kind == FRAME_KERNEL)
		return patterns_match(kernel_plumbing, function) ? ROLE_PLUMBING : ROLE_KERNEL;
	if (frame->kind == FRAME_JIT)
		return role_of_managed(function, recording_text(recording, name->source));
	if (patterns_match(runtime_waits, function))
		return ROLE_STANDARD;

	enum role role = role_of_native(function, in_c_library, nth);

	if ((role == ROLE_OWN || role == ROLE_LIBRARY) &&
	    (patterns_match(runtime_functions, function) ||
	     patterns_match(runtime_files, frame_file_name(recording, frame))))
		return patterns_match(runtime_chores, function) ? ROLE_LIBRARY : ROLE_RUNTIME;
	if (role == ROLE_OWN &&
	    (is_system_path(recording_text(recording, name->source)) ||
	     is_system_path(recording_text(recording, recording->files.items[frame->file].path))))
		return ROLE_LIBRARY;
	return role;
}
