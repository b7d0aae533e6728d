// SPDX-License-Identifier: GPL-2.0
/* An annotation as tables: the source lines that have samples, and then the instructions. */
#include <inttypes.h>
#include <sys/stat.h>

#include "annotate/annotate.h"
#include "output/names.h"
#include "output/text.h"
#include "profile/table.h"
#include "symbols/binary.h"
#include "symbols/held.h"

/* So many lines or instructions without samples are shown on each side of one that has some. */
#define CONTEXT 2
#define MAX_SOURCE_WIDTH 100

struct listing {
	const struct annotation *annotation;
	const struct format *format;
	struct grid grid;
	GHashTable *sources; /* the lines of each file that was asked for, or NULL */
};

static char **read_source(const struct listing *listing, const char *path)
{
	int fd = open_regular_file(path);
	g_autoptr(FILE) file = fd < 0 ? NULL : fdopen(fd, "r");
	g_autofree char *text = NULL;
	struct stat status;
	size_t size = 0;

	if (!file || fstat(fd, &status) || getdelim(&text, &size, '\0', file) < 0) {
		note("cannot read the source '%s', so its lines have only numbers", path);
		return NULL;
	}
	if ((uint64_t)status.st_mtime >
	    listing->annotation->profile->info->realtime_ns / NS_PER_SEC)
		print_error(
			"warning: '%s' is newer than the recording, so its lines may have moved",
			path);
	return g_strsplit(text, "\n", -1);
}

static const char *source_text(const struct listing *listing, const char *path, unsigned int line)
{
	char **lines;

	if (!g_hash_table_contains(listing->sources, path))
		g_hash_table_insert(listing->sources, (char *)path, read_source(listing, path));
	lines = g_hash_table_lookup(listing->sources, path);
	return lines && line && line <= g_strv_length(lines) ?
		       g_strstrip(g_strdelimit(lines[line - 1], "\t", ' ')) :
		       "";
}

static void begin_table(struct listing *listing, const char *titles)
{
	const struct profile *profile = listing->annotation->profile;
	g_auto(GStrv) last = g_strsplit(titles, ",", 0);
	struct grid *grid = &listing->grid;

	grid_init(grid, listing->format,
		  profile->has_callers ? "self %,total %,samples" : "self %,samples");
	for (unsigned int column = 0; column < profile->info->nr_columns; column++) {
		g_autofree char *title =
			g_strdup_printf("%s %%", profile->info->quantities[column]->name);

		grid_title(grid, title);
		grid_may_drop(grid, NULL, 1);
	}
	for (char **title = last; *title; title++)
		grid_title(grid, *title);
	grid_may_cut(grid, "source,instruction");
}

/* In a table, what has no samples stays blank, so that the rest stands out. */
static void add_shares(struct listing *listing, const struct instruction *part)
{
	const struct instruction *all = &listing->annotation->all;
	const struct profile *profile = listing->annotation->profile;
	struct grid *grid = &listing->grid;

	if (!part->total && listing->format == &table_format) {
		for (unsigned int i = 0; i < profile->nr_weights + profile->has_callers; i++)
			grid_numeral(grid, "");
		return;
	}
	grid_share(grid, part->self[WEIGHT_AMOUNT], all->self[WEIGHT_AMOUNT]);
	if (profile->has_callers)
		grid_share(grid, part->total, all->total);
	grid_count(grid, (uint64_t)part->self[WEIGHT_SAMPLES]);
	for (unsigned int i = WEIGHT_COUNTS; i < profile->nr_weights; i++)
		grid_share(grid, part->self[i], all->self[i]);
}

static int by_line(const void *left, const void *right)
{
	const struct frame *a = ((const struct instruction *)left)->frame;
	const struct frame *b = ((const struct instruction *)right)->frame;

	return g_strcmp0(a->source, b->source) ?: COMPARE(a->line, b->line);
}

/* The first instruction of each line stands for all of them. */
static GArray *add_up_lines(const struct annotation *annotation)
{
	GArray *lines = g_array_copy(annotation->instructions);
	size_t count = 0;

	g_array_set_clear_func(lines, NULL);
	g_array_sort(lines, by_line);
	for (size_t i = 0; i < lines->len; i++) {
		struct instruction *next = &g_array_index(lines, struct instruction, i);
		struct instruction *line =
			&g_array_index(lines, struct instruction, count ? count - 1 : 0);

		if (count && !by_line(line, next)) {
			add_weights(annotation->profile, line->self, next->self);
			line->total += next->total;
		} else if (next->frame->source) {
			g_array_index(lines, struct instruction, count++) = *next;
		}
	}
	return g_array_set_size(lines, count);
}

static bool is_near_samples(const GArray *parts, size_t index)
{
	for (size_t i = index > CONTEXT ? index - CONTEXT : 0;
	     i <= index + CONTEXT && i < parts->len; i++)
		if (g_array_index(parts, struct instruction, i).total)
			return true;
	return false;
}

static void add_source_line(struct listing *listing, const struct instruction *line)
{
	g_autofree char *text =
		g_strdup(source_text(listing, line->frame->source, line->frame->line));

	cut_middle(text, MAX_SOURCE_WIDTH);
	grid_line(&listing->grid, line->frame->source, line->frame->line);
	grid_text(&listing->grid, text);
}

static void add_instruction(struct listing *listing, const struct instruction *instruction)
{
	g_autofree char *address = g_strdup_printf("%#" PRIx64, instruction->location->address);
	const struct annotation *annotation = listing->annotation;
	struct grid *grid = &listing->grid;

	grid_line(grid, instruction->frame->source, instruction->frame->line);
	grid_text(grid, address);
	grid_text(grid, instruction->text);
	if (listing->format == &table_format)
		return;
	grid_function(grid, instruction->frame->function);
	grid_file(grid, instruction->location->binary->path);
	grid_text(grid, flags_text(annotation->profile->info->summary->flags).text);
}

static void print_parts(struct listing *listing, const GArray *parts,
			void (*add_rest)(struct listing *listing, const struct instruction *part),
			FILE *out)
{
	struct grid *grid = &listing->grid;

	for (size_t i = 0; i < parts->len; i++) {
		if (listing->format != &table_format || is_near_samples(parts, i)) {
			add_shares(listing, &g_array_index(parts, struct instruction, i));
			add_rest(listing, &g_array_index(parts, struct instruction, i));
		} else if (i && is_near_samples(parts, i - 1)) {
			for (size_t column = 1; column < grid->nr_columns; column++)
				grid_text(grid, "");
			grid_text(grid, "...");
		}
	}
	grid_print(grid, out);
}

static void print_heading(const struct annotation *annotation, FILE *out)
{
	const struct profile *profile = annotation->profile;
	uint64_t samples = (uint64_t)annotation->all.self[WEIGHT_SAMPLES];
	g_autofree char *name = shown_name(annotation->function), *clean = printable(name);
	g_autofree char *file = printable(basename(annotation->function->file));
	double whole = profile->all[WEIGHT_AMOUNT] ?: 1;

	fprintf(out, "%s in %s: %s sample%s, %.2f%% of the run", clean, file, grouped(samples).text,
		plural(samples), 100 * annotation->all.self[WEIGHT_AMOUNT] / whole);
	if (profile->has_callers)
		fprintf(out, ", and %.2f%% with its callees", 100 * annotation->all.total / whole);
	fputs(".\nThe percentages below are shares of this function.\n\n", out);
}

void print_annotation(const struct annotation *annotation, const struct format *format, FILE *out)
{
	g_autoptr(GHashTable) sources =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_strfreev);
	g_autoptr(GArray) lines = add_up_lines(annotation);
	struct listing listing = { annotation, format, .sources = sources };
	bool for_people = format == &table_format;
	FILE *remarks = for_people ? out : stderr;

	if (for_people || !quiet)
		print_heading(annotation, remarks);
	if (for_people && lines->len) {
		begin_table(&listing, "line,source");
		print_parts(&listing, lines, add_source_line, out);
		fputc('\n', out);
	}
	begin_table(&listing, for_people ? "line,address,instruction" :
					   "line,address,instruction,function,file,flags");
	print_parts(&listing, annotation->instructions, add_instruction, out);
	if (!quiet && !(annotation->profile->info->params->flags & RAWPMC_CONFIG_PRECISE))
		fputs("\nSkid blurs this: a sample falls some instructions after its cause, often just behind a slow\n"
		      "one or at the target of a jump. Loops and calls are reliable, single instructions are not.\n",
		      remarks);
	print_profile_warnings(annotation->profile, remarks);
}
