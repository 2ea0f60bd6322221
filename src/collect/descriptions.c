#include "collect/descriptions.h"

#include "capture/tracer.h"

/*
 * Until room is needed, a description stays, so that a program's next run is read from its start.
 */
bool descriptions_add(int map, struct spaces *spaces, uint32_t program,
		      const struct managed_description *description)
{
	cleanup(intern_free) struct intern running = { 0 };

	if (tracer_describe(map, program, description))
		return true;
	spaces_list_programs(spaces, &running);
	tracer_keep_descriptions(map, &running);
	return tracer_describe(map, program, description);
}
