#include "process/budget.h"

#include "base/log.h"

bool budget_charge(struct budget *budget, uint64_t bytes, enum file_need need)
{
	static const uint8_t eighths[] = {
		[NEED_STACKS_OR_NAMES] = 8, [NEED_DETAIL] = 7, [NEED_PRECAUTION] = 1
	};
	uint64_t limit = budget->max_bytes / 8 * eighths[need], before = budget->bytes;

	while (bytes <= minus_or_zero(limit, before)) {
		if (atomic_compare_exchange_weak(&budget->bytes, &before, before + bytes))
			return true;
	}
	if (need != NEED_PRECAUTION && !atomic_exchange(&budget->warned_of_bytes, true))
		log_warning(
			"the target's symbols and debug information need more than %llu MiB, so "
			"lines, names or callers may be missing\nProfile fewer programs at a time.",
			budget->max_bytes / MIB);
	return false;
}

void budget_refund(struct budget *budget, uint64_t bytes)
{
	budget->bytes -= bytes;
}

/* At least half of the descriptors are left for files that can be closed and opened again. */
bool budget_pin(struct budget *budget, enum file_need need)
{
	if (budget->pinned < budget->max_descriptors / (need == NEED_PRECAUTION ? 4 : 2)) {
		budget->pinned++;
		return true;
	}
	if (need != NEED_PRECAUTION && !budget->warned_of_descriptors) {
		log_warning("too few descriptors to follow every process's files, so names may be "
			    "missing\nRaise the limit (ulimit -Hn).");
		budget->warned_of_descriptors = true;
	}
	return false;
}

void budget_unpin(struct budget *budget)
{
	budget->pinned--;
}

uint64_t budget_idle_bytes(const struct budget *budget)
{
	return budget->max_bytes / 64;
}
