// SPDX-License-Identifier: GPL-2.0
/* The live view of functions: a profile that starts afresh for each frame. */
#include "measure/measure.h"
#include "output/text.h"
#include "profile/table.h"
#include "symbols/tracker.h"
#include "top/top.h"

#define PROFILE_FRAME_NS NS_PER_SEC

struct functions {
	struct sink sink;
	const struct measurement *measurement;
	struct profile *profile;
	struct mapping_sink mappings;
	struct screen *screen;
	uint64_t frame_start_ns;
	char *heading, *table; /* of the latest frame */
};

static void add_mapping(void *context, enum mapping_kind kind, struct mapping *mapping)
{
	const struct rawpmc_code code = code_of_mapping(kind, mapping);

	profile_hooks.code(((struct functions *)context)->profile, &code);
}

static int begin_run(void *context)
{
	struct rawpmc_code vdso = { .kind = RAWPMC_CODE_VDSO };
	struct functions *functions = context;
	size_t size = 0;
	int status = profile_open(&functions->profile, functions->sink.session,
				  &(struct profile_request){});

	vdso.bytes = own_vdso(&size);
	vdso.end = size;
	functions->frame_start_ns = monotonic_ns();
	return status						     ?:
		       profile_hooks.code(functions->profile, &vdso) ?:
		       profile_hooks.begin_run(functions->profile)   ?:
		       screen_open(&functions->screen);
}

static int add_record(void *context, unsigned int scope, const struct rawpmc_record *record)
{
	struct functions *functions = context;
	const struct rawpmc_site *site =
		rawpmc_record_site(record, functions->sink.info->params->nr_events);

	if (site && functions->measurement->tracker)
		tracker_sample(functions->measurement->tracker, record, site, &functions->mappings);
	return profile_hooks.record(functions->profile, scope, record);
}

static int add_row(void *context, const struct rawpmc_row *row)
{
	return profile_hooks.row(((struct functions *)context)->profile, row);
}

static void end_frame(struct functions *functions, uint64_t now)
{
	struct ranking_layout layout = { .format = &table_format };
	const struct rawpmc_summary *summary = functions->sink.info->summary;
	struct profile *profile = functions->profile;
	uint64_t samples;
	size_t size;
	int lines;
	FILE *out;

	screen_size(&lines, &layout.width);
	layout.max_lines = lines;
	layout.width--;
	profile_settle(profile);
	samples = (uint64_t)profile->all[WEIGHT_SAMPLES];
	g_free(functions->heading);
	functions->heading =
		g_strdup_printf("rawpmc top   %s sample%s in %.1f s, by %s   %s",
				grouped(samples).text, plural(samples),
				(double)(now - functions->frame_start_ns) / NS_PER_SEC,
				profile->info->params->interval_ns ? "time" : profile->amount_name,
				flags_text(summary->flags).text);
	g_clear_pointer(&functions->table, free);
	out = open_memstream(&functions->table, &size);
	if (out) {
		print_ranking(profile, &layout, out);
		fclose(out);
	}
	profile_forget(profile);
	functions->frame_start_ns = now;
}

static int show(struct sink *sink)
{
	struct functions *functions = outer(sink, struct functions);
	uint64_t now = monotonic_ns();
	bool due = now - functions->frame_start_ns >=
		   (functions->heading ? PROFILE_FRAME_NS : FRAME_NS);

	if (!functions->screen)
		return STATUS_OK;
	if (functions->measurement->tracker)
		tracker_idle(functions->measurement->tracker, &functions->mappings);
	if (due)
		end_frame(functions, now);
	return screen_show_table(functions->heading ?: "rawpmc top", functions->table ?: "", due);
}

static int finish(struct sink *sink)
{
	struct functions *functions = outer(sink, struct functions);
	int verdict = flags_verdict(sink->info->summary->flags);

	if (functions->screen) {
		screen_close(&functions->screen);
		print_summary(sink->session);
	}
	profile_free(functions->profile);
	g_free(functions->heading);
	free(functions->table);
	free(functions);
	return verdict;
}

int functions_sink_open(struct sink **sink, const struct measurement *measurement)
{
	static const struct rawpmc_hooks hooks = {
		.size = sizeof(hooks), .begin_run = begin_run, .record = add_record, .row = add_row
	};
	struct functions *functions = g_malloc0(sizeof(*functions));

	kallsyms_load(KALLSYMS);
	sink_attach(&functions->sink, measurement->session, &hooks);
	functions->sink.idle = show;
	functions->sink.finish = finish;
	functions->measurement = measurement;
	functions->mappings = (struct mapping_sink){ add_mapping, functions };
	*sink = &functions->sink;
	return STATUS_OK;
}
