#include "export/route_text.h"

#include "base/buffer.h"
#include "base/units.h"
#include "profile/labels.h"

char *step_text(const struct recording *recording, struct step step, bool lines)
{
	return frame_text(recording, &recording->frames.items[step.frame], step.nth, lines);
}

char *route_text(const struct recording *recording, const struct route *route, bool lines)
{
	struct buffer text = { 0 };

	for (uint32_t i = 0; i < route->count; i++) {
		autofree char *name = step_text(recording, route->steps[i], lines);
		bool parts = route->shares[i] > 0;
		autofree char *step = xasprintf(
			"%s%s%s%s%s", i ? " < " : "", name, parts ? " (" : "",
			parts ? units_share(route->shares[i], 1).text : "", parts ? ")" : "");

		buffer_add(&text, step, strlen(step));
	}
	buffer_add(&text, "", 1);
	return (char *)text.items;
}
