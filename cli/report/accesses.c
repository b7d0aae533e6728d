// SPDX-License-Identifier: GPL-2.0
#include "output/text.h"
#include "profile/table.h"
#include "report/accesses.h"
#include "util/set.h"

struct source_line {
	const char *file;
	uintptr_t number;
	const struct location *first;
};

DEFINE_KEY(source_line, offsetof(struct source_line, first))

static const struct frame *shown_frame(const struct location *location)
{
	for (unsigned int i = 0; i < location->nr_frames; i++)
		if (location->frames[i].own)
			return &location->frames[i];
	return location->frames;
}

static const struct location *place_of(struct access_view *view, struct symbols *symbols,
				       struct location *location)
{
	const struct frame *frame =
		symbols_name_in_file(symbols, location) ? shown_frame(location) : NULL;
	struct source_line key, *line;

	if (!frame || !frame->source)
		return location;
	key = (struct source_line){ frame->source, .number = frame->line };
	line = set_intern(view->source_lines, NULL, &key, offsetof(struct source_line, first),
			  sizeof(key));
	return line->first = line->first ?: location;
}

static int take_sample(void *context, const struct profile *profile, const struct sample *sample)
{
	struct access_view *view = context;

	if (!sample->access)
		return STATUS_OK;
	view->nr_samples++;
	view->take(view, sample,
		   objects_find(&view->objects, profile->symbols, &profile->addresses,
				sample->stack->thread->pid, sample->access),
		   place_of(view, profile->symbols, *sample->stack->locations));
	return STATUS_OK;
}

void grid_object(struct grid *grid, struct access_view *view, struct data_object object)
{
	view->shows_bare_heap |= may_hold_blocks(object);
	grid_text(grid, object.name);
}

void grid_mean(struct grid *grid, double sum, double count)
{
	if (count)
		grid_count(grid, round_count(sum / count));
	else
		grid_skip(grid, 1);
}

void grid_place(struct grid *grid, const struct location *location)
{
	const struct frame *frame = shown_frame(location);

	if (frame->source)
		grid_line(grid, frame->source, frame->line);
	else
		grid_function(grid, frame->function);
}

int show_accesses(struct access_view *view)
{
	struct request *request = view->request;
	const struct rawpmc_info *info = rawpmc_session_info(request->sessions[0]);
	struct profile_request wanted = chosen_profile(request->options, true);
	struct profile *profile;
	int status;

	if (!has_accesses(info))
		return bad_usage("'%s' has no data addresses; record with --data", info->path);
	wanted.take_sample = take_sample;
	wanted.context = view;
	view->source_lines = g_hash_table_new_full(source_line_hash, source_line_equal, free, NULL);
	status = profile_load(&profile, request->sessions[0], &wanted);
	if (!has_failed(status) && !view->nr_samples)
		status = fail(
			"no sample of '%s' has a data address; record with --data, and without an event of your own that has :p",
			info->path);
	if (!has_failed(status) && !output_commit(&request->output, false)) {
		view->print(view);
		if (view->shows_bare_heap && !view->objects.has_blocks)
			fputs("'rawpmc record --heap' names heap blocks by the line that allocated them.\n",
			      remarks(request));
		print_warnings(info, remarks(request));
	}
	g_hash_table_unref(view->source_lines);
	objects_free(&view->objects);
	profile_free(profile);
	return status;
}
