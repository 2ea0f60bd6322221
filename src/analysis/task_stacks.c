#include "analysis/task_stacks.h"

#include "analysis/roles.h"
#include "base/pattern.h"

/* clang-format off */

/* By the library's functions under the innermost of the program's own. The lowest number wins. */
static const char *const waits[TASK_WAIT_COUNT] = {
	[TASK_LOCK] =		"sync.(*Mutex).* sync.(*RWMutex).* internal/sync.(*Mutex).* internal/poll.(*fdMutex).rwlock",
	[TASK_SEMAPHORE] =	"golang.org/x/sync/semaphore.* golang.org/x/net/netutil.(*limitListener).acquire",
	[TASK_DATABASE_POOL] =	"database/sql.(*DB).conn",
	[TASK_HTTP_POOL] =	"net/http.(*Transport).getConn",
	[TASK_HTTP_REPLY] =	"net/http.(*Transport).roundTrip",
	[TASK_CONNECT] =	"net.(*netFD).connect net.(*Dialer).DialContext",
	[TASK_ACCEPT] =		"internal/poll.(*FD).Accept",
	[TASK_WRITE] =		"internal/poll.(*pollDesc).waitWrite internal/poll.(*FD).Write*",
	[TASK_DATAGRAM] =	"internal/poll.(*FD).ReadFrom* net.(*UDPConn).ReadMsg*",
	[TASK_READ] =		"internal/poll.(*pollDesc).wait*",
	[TASK_JOIN] =		"sync.(*WaitGroup).Wait",
	[TASK_CONDITION] =	"sync.(*Cond).Wait",
	[TASK_SLEEP] =		"time.Sleep",
	[TASK_FOREVER] =	"runtime.block",
	[TASK_SEND] =		"runtime.chansend*",
	[TASK_RANGE] =		"runtime.chanrecv2",
	[TASK_RECEIVE] =	"runtime.chanrecv*",
	[TASK_SELECT] =		"runtime.selectgo",
};

static const char handler_callers[] =
	"*.ServeHTTP net/rpc.(*service).call google.golang.org/grpc.(*Server).processUnaryRPC";

/* clang-format on */

static enum task_wait wait_in(const char *function, enum task_wait known)
{
	for (enum task_wait wait = 0; wait < (known ?: TASK_WAIT_COUNT); wait++)
		if (waits[wait] && patterns_match(waits[wait], function))
			return wait;
	return known;
}

static const struct frame_name *creator_of(const struct recording *recording, uint32_t stack)
{
	static const struct frame_name nobody;
	const struct frame *frame = recording_leaf(recording, stack);

	return stack && frame->name_count
		       ? &recording->names.items[frame->first_name + frame->name_count - 1]
		       : &nobody;
}

static bool is_closure(const char *function)
{
	return strstr(function, ".func") || strstr(function, ".gowrap");
}

/* The compiler turns `go f(x)` into a closure on the line of that statement. */
static bool is_wrapper(const struct recording *recording, const struct frame_name *name,
		       const struct frame_name *creator)
{
	return name->line && name->line == creator->line && name->source == creator->source &&
	       is_closure(recording_text(recording, name->function));
}

struct task_stack task_stack_read(const struct recording *recording, const struct task_kind *kind)
{
	const struct frame_name *creator = creator_of(recording, kind->creator);
	struct task_stack read = { .is_whole = kind->stack, .creator = creator->function };
	autovec VEC(struct frame_name) own = { 0 };

	for (uint32_t at = kind->stack; at; at = recording_caller(recording, at)) {
		const struct frame *frame = recording_leaf(recording, at);

		read.is_whole &= frame->kind != FRAME_MARKER && frame->name_count;
		for (uint32_t nth = frame->name_count; nth--;) {
			struct frame_name name = recording->names.items[frame->first_name + nth];
			const char *function = recording_text(recording, name.function);

			read.in_request |= patterns_match(handler_callers, function);
			if (role_of(recording, frame, nth) == ROLE_OWN)
				vec_push(&own, name);
			else if (!own.count)
				read.wait = wait_in(function, read.wait);
		}
	}
	if (own.count > 1 && is_wrapper(recording, &own.items[own.count - 1], creator))
		own.count--;
	read.depth = (uint32_t)own.count;
	for (size_t i = 0; i < MIN(own.count, TASK_PATH_STEPS); i++)
		read.path[i] = own.items[own.count - 1 - i].function;
	read.starts_in_closure = is_closure(recording_text(recording, read.path[0]));
	if (!strcmp(recording_text(recording, kind->reason), "syscall"))
		read.wait = TASK_ON_THREAD;
	if (kind->state == STATE_RUNNING || kind->state == STATE_RUNNABLE)
		read.wait = kind->state == STATE_RUNNING ? TASK_RUNNING : TASK_RUNNABLE;
	return read;
}
