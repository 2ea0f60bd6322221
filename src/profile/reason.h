/* Why a thread waited. */
#pragma once

enum reason {
	REASON_NONE, /* it was running */
	REASON_FUTEX,
	REASON_TIMER,
	REASON_POLL,
	REASON_DISK,
	REASON_NETWORK,
	REASON_PIPE,
	REASON_CHILD,
	REASON_SIGNAL,
	REASON_PAGE_FAULT,
	REASON_MEMORY, /* reclaim, or a cgroup's memory limit */
	REASON_KERNEL_LOCK,
	REASON_FILE_LOCK,
	REASON_GIL,
	REASON_JVM_PAUSE, /* for garbage collection, or any other safepoint */
	REASON_STOPPED,
	REASON_PREEMPTED,
	REASON_WOKEN,
	REASON_THROTTLED,
	REASON_OTHER,
	REASON_COUNT,
};

static inline const char *reason_name(enum reason reason)
{
	static const char *const names[REASON_COUNT] = {
		"running",   "futex",	"timer",      "poll",	"disk",	       "network",   "pipe",
		"child",     "signal",	"page-fault", "memory", "kernel-lock", "file-lock", "GIL",
		"JVM-pause", "stopped", "preempted",  "woken",	"throttled",   "other",
	};

	return names[reason];
}

/* What decided whether a wait is idle. */
enum evidence {
	EVIDENCE_NONE, /* nothing says that it is idle */
	EVIDENCE_USER,
	EVIDENCE_OBJECT,
	EVIDENCE_WAKER,
	EVIDENCE_PLACE,
	EVIDENCE_REFILL,
	EVIDENCE_NAME,
	EVIDENCE_COUNT,
};

static inline const char *evidence_name(enum evidence evidence)
{
	static const char *const names[EVIDENCE_COUNT] = {
		"none", "user", "object", "waker", "place", "refill", "name",
	};

	return names[evidence];
}
