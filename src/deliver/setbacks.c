#include "deliver/setbacks.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"

#define QUIET_NS (600 * NS_PER_S)

static void tell_total(const struct setbacks *setbacks)
{
	log_warning("an output failed in %s of %s", units_count(setbacks->failed).text,
		    units_counted(setbacks->periods, "period").text);
}

void setbacks_count(struct setbacks *setbacks, struct error *error)
{
	error_free(setbacks->latest);
	setbacks->latest = error;
	setbacks->periods++;
	if (!error) {
		if (setbacks->owes_recovery)
			log_info("the outputs work again");
		setbacks->owes_recovery = false;
		return;
	}
	if (setbacks->failed++ && monotonic_ns() - setbacks->warned_ns < QUIET_NS)
		return;
	log_warning("%s\nRecording goes on. Failures are reported at most every 10 minutes.",
		    error->message);
	if (setbacks->failed > 1)
		tell_total(setbacks);
	setbacks->warned_ns = monotonic_ns();
	setbacks->owes_recovery = true;
}

struct error *setbacks_close(struct setbacks *setbacks)
{
	if (setbacks->failed)
		tell_total(setbacks);
	return take(setbacks->latest);
}
