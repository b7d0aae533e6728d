// SPDX-License-Identifier: GPL-2.0
/* The cache lines that moved between cores, and whether their threads need the same bytes. */
#include <inttypes.h>

#include "output/text.h"
#include "profile/table.h"
#include "report/accesses.h"
#include "util/set.h"

#define LINE_SIZE 64
#define MAX_TABLE_LINES 10
#define MAX_TABLE_USES 8
/* A smaller part of a line's stores, or of its moves, does not decide what kind it is. */
#define LEAST_PART 0.1

struct cache_line {
	uint64_t address, pid;
	const struct sampled_thread *writer; /* of the latest sampled store */
	uint64_t moves;
	GSList *uses;
};

/* One source line in one thread, at one address. */
struct use {
	uint64_t address;
	const struct sampled_thread *thread;
	const struct location *location;
	struct data_object object;
	uint64_t loads, stores, moves, timed_loads, cycles;
};

struct sharing_view {
	struct access_view view;
	GHashTable *known_lines, *uses;
	GPtrArray *lines;
	uint64_t moves;
};

DEFINE_KEY(line, offsetof(struct cache_line, writer))
DEFINE_KEY(use, offsetof(struct use, loads))

/* The hardware tells it of most loads. For the rest, there is the last store that was sampled. */
static bool has_moved(const struct cache_line *line, const struct sample *sample)
{
	const struct rawpmc_access *access = sample->access;
	unsigned int hint = access->operations & RAWPMC_ACCESS_LOAD ? RAWPMC_ACCESS_MAYBE_MODIFIED :
								      RAWPMC_ACCESS_L1_MISS;

	return access->flags & RAWPMC_ACCESS_MODIFIED ||
	       (access->flags & hint && line->writer && line->writer != sample->stack->thread);
}

static void take(struct access_view *view, const struct sample *sample, struct data_object object,
		 const struct location *place)
{
	struct sharing_view *sharing = (struct sharing_view *)view;
	const struct rawpmc_access *access = sample->access;
	const struct sampled_thread *thread = sample->stack->thread;
	uint64_t line_key[] = { access->address - access->address % LINE_SIZE,
				is_kernel_data(access->address) ? 0 : thread->pid };
	struct cache_line *line = set_intern(sharing->known_lines, sharing->lines, line_key,
					     sizeof(line_key), sizeof(*line));
	struct use key = { access->address, thread, place, .object = object };
	struct use *use =
		set_intern(sharing->uses, NULL, &key, offsetof(struct use, loads), sizeof(key));
	bool moved = has_moved(line, sample);

	if (!use->loads && !use->stores)
		line->uses = g_slist_prepend(line->uses, use);
	use->loads += !!(access->operations & RAWPMC_ACCESS_LOAD);
	use->stores += access->operations != RAWPMC_ACCESS_LOAD;
	use->timed_loads += !!access->latency;
	use->cycles += access->latency;
	use->moves += moved;
	line->moves += moved;
	sharing->moves += moved;
	if (access->operations & RAWPMC_ACCESS_STORE)
		line->writer = thread;
}

/* A use is true sharing if other threads store to its very address, and false if only beside it. */
static const char *kind_of_sharing(const struct cache_line *line)
{
	double truly = 0, falsely = 0;

	for (const GSList *link = line->uses; link; link = link->next) {
		const struct use *use = link->data;
		double stores = 0, same = 0;

		for (const GSList *rest = line->uses; use->moves && rest; rest = rest->next) {
			const struct use *other = rest->data;

			if (other->thread == use->thread)
				continue;
			stores += (double)other->stores;
			same += other->address == use->address ? (double)other->stores : 0;
		}
		if (stores)
			*(same >= LEAST_PART * stores ? &truly : &falsely) += (double)use->moves;
	}
	if (!truly && !falsely)
		return "unknown";
	if (MIN(truly, falsely) >= LEAST_PART * (truly + falsely))
		return "both";
	return truly > falsely ? "true" : "false";
}

static int lines_by_moves(const void *left, const void *right)
{
	return COMPARE((*(struct cache_line *const *)right)->moves,
		       (*(struct cache_line *const *)left)->moves);
}

static int uses_by_moves(const void *left, const void *right)
{
	const struct use *a = left, *b = right;

	return COMPARE(b->moves, a->moves) ?: COMPARE(b->loads + b->stores, a->loads + a->stores);
}

static void add_use(struct grid *grid, struct access_view *view, const struct use *use)
{
	grid_count(grid, use->address % LINE_SIZE);
	grid_object(grid, view, use->object);
	grid_count(grid, use->thread->tid);
	grid_text(grid, use->thread->name);
	grid_count(grid, use->loads);
	grid_count(grid, use->stores);
	grid_count(grid, use->moves);
	grid_mean(grid, (double)use->cycles, (double)use->timed_loads);
	grid_place(grid, use->location);
}

/* Returns whether it left some uses out. */
static bool add_line(struct grid *grid, struct sharing_view *sharing, struct cache_line *line)
{
	g_autofree char *address = g_strdup_printf("%#" PRIx64, line->address);
	bool for_people = grid->format == &table_format;
	const char *kind = kind_of_sharing(line);
	const GSList *link = line->uses = g_slist_sort(line->uses, uses_by_moves);

	for (size_t i = 0; link && (!for_people || i < MAX_TABLE_USES); i++, link = link->next) {
		bool is_repeat = for_people && i;

		if (is_repeat)
			grid_numeral(grid, "");
		else
			grid_share(grid, (double)line->moves, (double)sharing->moves);
		grid_text(grid, is_repeat ? "" : kind);
		grid_text(grid, is_repeat ? "" : address);
		add_use(grid, &sharing->view, link->data);
	}
	return link;
}

static void print(struct access_view *view)
{
	struct sharing_view *sharing = (struct sharing_view *)view;
	const struct request *request = view->request;
	bool for_people = request->format == &table_format, has_more = false;
	struct grid grid;

	fprintf(remarks(request),
		"%s of %s sampled loads and stores took their cache line from another core.\n",
		grouped(sharing->moves).text, grouped(view->nr_samples).text);
	if (!sharing->moves && for_people)
		return;
	fputs("In false sharing, threads use different bytes of a line: pad them apart.\n\n",
	      remarks(request));
	grid_init(
		&grid, request->format,
		"moves %,sharing,cache line,offset,data,tid,thread,loads,stores,moves,cycles,line");
	grid_may_cut(&grid, "data,thread,line");
	grid_may_drop(&grid, "cache line,tid,cycles", 2);
	grid_may_drop(&grid, "loads,stores", 1);
	g_ptr_array_sort(sharing->lines, lines_by_moves);
	for (size_t i = 0; i < sharing->lines->len; i++) {
		struct cache_line *line = sharing->lines->pdata[i];

		if (line->moves)
			has_more |= (for_people && i >= MAX_TABLE_LINES) ||
				    add_line(&grid, sharing, line);
	}
	grid_print(&grid, request->output.file);
	if (has_more)
		fputs("There are more; --csv lists all.\n", remarks(request));
}

static void free_line(void *line)
{
	g_slist_free(((struct cache_line *)line)->uses);
	free(line);
}

int report_sharing(struct request *request)
{
	g_autoptr(GHashTable) uses = g_hash_table_new_full(use_hash, use_equal, free, NULL);
	g_autoptr(GHashTable) known_lines = g_hash_table_new(line_hash, line_equal);
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(free_line);
	struct sharing_view sharing = {
		{ request, { .with_indexes = true }, .take = take, .print = print },
		known_lines,
		uses,
		.lines = lines
	};

	return show_accesses(&sharing.view);
}
