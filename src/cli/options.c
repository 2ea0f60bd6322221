#include "cli/options.h"

#define DEFAULT_FREQUENCY 199

void options_init(struct options *options)
{
	*options = (struct options){
		.target.follow_children = true,
		.capture.tracer = { .threshold_ns = NS_PER_MS,
				    .adaptive = true,
				    .stack_bytes = USER_STACK_INNER_BYTES,
				    .whole_stacks = true },
		.capture.sampler = { .sampling.frequency = DEFAULT_FREQUENCY,
				     .sampling.stack_bytes = USER_STACK_INNER_BYTES,
				     .layout = LAYOUT_THREAD,
				     .automatic = true },
		.view = VIEW_OF_EVERYTHING,
	};
}

void options_free(struct options *options)
{
	target_free(&options->target);
	vec_free(&options->capture.sampler.sampling.selectors);
	vec_free(&options->view.threads);
	vec_free(&options->view.idle);
	vec_free(&options->view.not_idle);
	vec_each(label, &options->view.labels) {
		free(label->key);
		free(label->value);
	}
	vec_free(&options->view.labels);
	vec_free(&options->outputs.paths);
	vec_free(&options->files);
}
