// SPDX-License-Identifier: GPL-2.0
/* The data that the sampled loads and stores touched, ranked by the time that loads waited for it. */
#include "output/text.h"
#include "profile/table.h"
#include "report/accesses.h"
#include "util/set.h"

#define MAX_TABLE_LINES 30
#define MAX_SOURCES_SHOWN 2
#define LEAST_SHARE 0.005

static const char *const sources[] = {
	[RAWPMC_SOURCE_UNKNOWN] = "unknown",
	[RAWPMC_SOURCE_L1] = "L1",
	[RAWPMC_SOURCE_FILL_BUFFER] = "fill buffer",
	[RAWPMC_SOURCE_L2] = "L2",
	[RAWPMC_SOURCE_L3] = "L3",
	[RAWPMC_SOURCE_OTHER_CORE] = "other core",
	[RAWPMC_SOURCE_REMOTE_CACHE] = "remote cache",
	[RAWPMC_SOURCE_DRAM] = "DRAM",
	[RAWPMC_SOURCE_REMOTE_DRAM] = "remote DRAM",
	[RAWPMC_SOURCE_OTHER] = "other",
};

#define NR_SOURCES ARRAY_SIZE(sources)

/* A sample counts as often as its period says, except in the numbers of samples. */
struct usage {
	struct data_object object;
	uint64_t nr_loads, nr_stores;
	double loads, stores, timed_loads, cycles, misses;
	double served[NR_SOURCES];
	const struct location *hottest;
	double most_cycles; /* there */
};

struct place {
	const struct usage *usage;
	const struct location *location;
	double cycles;
};

struct data_view {
	struct access_view view;
	GHashTable *known, *places;
	GPtrArray *usages;
	struct usage all;
};

DEFINE_KEY(object, sizeof(struct data_object))
DEFINE_KEY(place, offsetof(struct place, cycles))

static void add_access(struct usage *usage, const struct rawpmc_access *access, double weight)
{
	usage->nr_stores += !!(access->operations & RAWPMC_ACCESS_STORE);
	usage->stores += access->operations & RAWPMC_ACCESS_STORE ? weight : 0;
	if (!(access->operations & RAWPMC_ACCESS_LOAD))
		return;
	usage->nr_loads++;
	usage->loads += weight;
	usage->timed_loads += access->latency ? weight : 0;
	usage->cycles += weight * access->latency;
	usage->misses += access->flags & RAWPMC_ACCESS_L1_MISS ? weight : 0;
	usage->served[access->source < NR_SOURCES ? access->source : RAWPMC_SOURCE_OTHER] += weight;
}

static void take(struct access_view *view, const struct sample *sample, struct data_object object,
		 const struct location *location)
{
	struct data_view *data = (struct data_view *)view;
	struct usage *usage =
		set_intern(data->known, data->usages, &object, sizeof(object), sizeof(*usage));
	struct place key = { usage, .location = location };
	struct place *place =
		set_intern(data->places, NULL, &key, offsetof(struct place, cycles), sizeof(key));

	add_access(usage, sample->access, sample->weight->amount);
	add_access(&data->all, sample->access, sample->weight->amount);
	place->cycles += sample->weight->amount * (sample->access->latency ?: 1);
	if (place->cycles >= usage->most_cycles) {
		usage->most_cycles = place->cycles;
		usage->hottest = location;
	}
}

static int by_cost(const void *left, const void *right)
{
	const struct usage *a = *(struct usage *const *)left, *b = *(struct usage *const *)right;

	return COMPARE(b->cycles, a->cycles)	   ?:
		       COMPARE(b->loads, a->loads) ?:
						     COMPARE(b->nr_stores, a->nr_stores);
}

static void add_main_sources(struct grid *grid, struct usage usage)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (int shown = 0; shown < MAX_SOURCES_SHOWN; shown++) {
		size_t most = 0;

		for (size_t source = 0; source < NR_SOURCES; source++)
			most = usage.served[source] > usage.served[most] ? source : most;
		if (usage.served[most] > LEAST_SHARE * usage.loads)
			g_string_append_printf(text, "%s%s %.0f%%", shown ? ", " : "",
					       sources[most],
					       100 * usage.served[most] / usage.loads);
		usage.served[most] = 0;
	}
	grid_text(grid, text->str);
}

static void add_usage(struct grid *grid, struct data_view *data, const struct usage *usage)
{
	const struct usage *all = &data->all;

	grid_share(grid, usage->cycles, all->cycles);
	grid_share(grid, usage->misses, all->misses);
	grid_text(grid, usage->object.kind);
	grid_object(grid, &data->view, usage->object);
	grid_count(grid, usage->nr_loads);
	grid_count(grid, usage->nr_stores);
	grid_mean(grid, usage->cycles, usage->timed_loads);
	grid_place(grid, usage->hottest);
	if (grid->format == &table_format)
		add_main_sources(grid, *usage);
	for (size_t source = 0; grid->format != &table_format && source < NR_SOURCES; source++)
		grid_share(grid, usage->served[source], usage->loads);
}

static bool is_slight(const struct usage *usage, const struct usage *all)
{
	return usage->cycles <= LEAST_SHARE * all->cycles &&
	       usage->loads <= LEAST_SHARE * all->loads &&
	       usage->stores <= LEAST_SHARE * (all->loads + all->stores);
}

static void print(struct access_view *view)
{
	struct data_view *data = (struct data_view *)view;
	const struct request *request = view->request;
	bool for_people = request->format == &table_format;
	size_t count = 0;
	struct grid grid;

	fprintf(remarks(request),
		"A statistical ranking of %s sampled loads and stores, by the time that loads waited.\n"
		"'misses' are those of the L1, and 'cycles' is the mean latency of a load.\n\n",
		grouped(view->nr_samples).text);
	grid_init(&grid, request->format, "latency %,misses %,kind,data,loads,stores,cycles,line");
	if (for_people)
		grid_title(&grid, "served from");
	for (size_t source = 0; !for_people && source < NR_SOURCES; source++) {
		g_autofree char *title = g_strconcat(sources[source], " %", NULL);

		grid_title(&grid, title);
	}
	grid_may_cut(&grid, "data,line");
	grid_may_drop(&grid, "loads,stores", 2);
	grid_may_drop(&grid, "kind", 1);
	g_ptr_array_sort(data->usages, by_cost);
	for (size_t i = 0; i < data->usages->len; i++) {
		const struct usage *usage = data->usages->pdata[i];

		if (for_people && (count == MAX_TABLE_LINES || is_slight(usage, &data->all)))
			continue;
		add_usage(&grid, data, usage);
		count++;
	}
	grid_print(&grid, request->output.file);
	remark_on_rest(request, data->usages->len - count);
}

int report_data(struct request *request)
{
	g_autoptr(GHashTable) places = g_hash_table_new_full(place_hash, place_equal, free, NULL);
	g_autoptr(GHashTable) known = g_hash_table_new(object_hash, object_equal);
	g_autoptr(GPtrArray) usages = g_ptr_array_new_with_free_func(free);
	struct data_view data = {
		{ request, .take = take, .print = print }, known, places, .usages = usages
	};

	return show_accesses(&data.view);
}
