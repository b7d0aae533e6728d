// SPDX-License-Identifier: GPL-2.0
#include <libsmartcols.h>
#include <locale.h>
#include <math.h>

#include "output/grid.h"
#include "output/names.h"
#include "output/text.h"

struct grid_cell {
	char *text; /* ready to print, or NULL for no value */
	bool is_number;

	/* Only in a title. */
	bool may_be_cut;
	unsigned int drop_rank; /* 0 if it has to stay */
	int width; /* of its column; 0 if that is hidden */
};

#define GAP 2
/* Columns are left out before a name is cut to less than the first of these. */
#define GOOD_NAME_WIDTH 32
#define LEAST_NAME_WIDTH 12

static void add(struct grid *grid, char *text, bool is_number)
{
	struct grid_cell cell = { .text = text, .is_number = is_number };

	if (!grid->nr_cells++)
		grid->cells = g_array_new(false, false, sizeof(cell));
	g_array_append_val(grid->cells, cell);
}

static struct grid_cell *cell_at(const struct grid *grid, size_t index)
{
	return &g_array_index(grid->cells, struct grid_cell, index);
}

void grid_init(struct grid *grid, const struct format *format, const char *titles)
{
	g_auto(GStrv) list = g_strsplit(titles, ",", 0);

	*grid = (struct grid){ .format = format };
	for (char **title = list; *title; title++)
		grid_title(grid, *title);
}

void grid_title(struct grid *grid, const char *title)
{
	grid_text(grid, title);
	grid->nr_columns++;
}

static bool is_meant(const struct grid *grid, size_t column, const char *titles)
{
	g_auto(GStrv) list = g_strsplit(titles ?: "", ",", 0);

	return titles ? g_strv_contains((const char **)list, cell_at(grid, column)->text) :
			column + 1 == grid->nr_columns;
}

void grid_may_cut(struct grid *grid, const char *titles)
{
	for (size_t i = 0; i < grid->nr_columns; i++)
		cell_at(grid, i)->may_be_cut |= is_meant(grid, i, titles);
}

void grid_may_drop(struct grid *grid, const char *titles, unsigned int rank)
{
	for (size_t i = 0; i < grid->nr_columns; i++)
		if (is_meant(grid, i, titles))
			cell_at(grid, i)->drop_rank = rank << 16 | (titles ? 0 : i);
}

void grid_text(struct grid *grid, const char *text)
{
	if (grid->format == &table_format)
		add(grid, printable(text), false);
	else
		add(grid, grid->format == &json_format ? json_quoted(text) : csv_field(text),
		    false);
}

static void add_whole(struct grid *grid, const char *sign, uint64_t count)
{
	char text[MAX_FIELD + 1];

	*(grid->format == &table_format ? put_grouped : put_count)(text, count) = '\0';
	add(grid, g_strdup_printf("%s%s", sign, text), true);
}

void grid_count(struct grid *grid, uint64_t count)
{
	add_whole(grid, "", count);
}

void grid_change(struct grid *grid, double change)
{
	uint64_t size = round_count(fabs(change));
	const char *plus = size && grid->format == &table_format ? "+" : "";

	add_whole(grid, size && change < 0 ? "-" : plus, size);
}

void grid_number(struct grid *grid, double value, unsigned int decimals)
{
	char text[MAX_FIELD + 1];

	if (!isfinite(value)) {
		grid_skip(grid, 1);
		return;
	}
	*put_fixed(text, value, decimals) = '\0';
	add(grid, g_strdup(text), true);
}

void grid_numeral(struct grid *grid, const char *text)
{
	add(grid, g_strdup(text), true);
}

void grid_boolean(struct grid *grid, bool value)
{
	grid_numeral(grid, value ? "true" : "false");
}

void grid_skip(struct grid *grid, unsigned int count)
{
	while (count--)
		add(grid, NULL, true);
}

/* A column that has no value below its title is hidden. */
static int column_flags(const struct grid *grid, size_t column)
{
	int flags = SCOLS_FL_HIDDEN;

	for (size_t i = grid->nr_columns + column; i < grid->nr_cells; i += grid->nr_columns) {
		const struct grid_cell *cell = cell_at(grid, i);

		if (cell->text && *cell->text)
			flags &= ~SCOLS_FL_HIDDEN;
		if (cell->text && cell->is_number)
			flags |= SCOLS_FL_RIGHT;
	}
	return flags;
}

/* With no column's text wider than @cap, where it may be cut. */
static int table_width(const struct grid *grid, int cap)
{
	int width = 0;

	for (size_t i = 0; i < grid->nr_columns; i++) {
		const struct grid_cell *title = cell_at(grid, i);

		if (title->width)
			width += GAP + (title->may_be_cut ? MIN(title->width, cap) : title->width);
	}
	return width;
}

/* Hide the columns of the highest rank. Returns their number. */
static unsigned int drop_next(const struct grid *grid)
{
	unsigned int rank = 1, count = 0;

	for (size_t i = 0; i < grid->nr_columns; i++)
		rank = MAX(rank, cell_at(grid, i)->width ? cell_at(grid, i)->drop_rank : 0);
	for (size_t i = 0; i < grid->nr_columns; i++) {
		struct grid_cell *title = cell_at(grid, i);

		count += title->width && title->drop_rank == rank;
		title->width = title->drop_rank == rank ? 0 : title->width;
	}
	return count;
}

/* Set the columns' widths, and cut the texts. Returns the number of columns that had to go. */
static unsigned int fit(const struct grid *grid, int room)
{
	unsigned int nr_dropped = 0;
	int cap = room;

	for (size_t i = 0; i < grid->nr_cells; i++) {
		struct grid_cell *title = cell_at(grid, i % grid->nr_columns);

		title->width = MAX(title->width, text_width(cell_at(grid, i)->text ?: "-"));
	}
	for (size_t i = 0; i < grid->nr_columns; i++)
		if (column_flags(grid, i) & SCOLS_FL_HIDDEN)
			cell_at(grid, i)->width = 0;
	if (!room)
		return 0;
	for (unsigned int more = 1; more && table_width(grid, GOOD_NAME_WIDTH) > room;
	     nr_dropped += more)
		more = drop_next(grid);
	while (cap > LEAST_NAME_WIDTH && table_width(grid, cap) > room)
		cap--;
	for (size_t i = grid->nr_columns; i < grid->nr_cells; i++)
		if (cell_at(grid, i % grid->nr_columns)->may_be_cut && cell_at(grid, i)->text)
			cut_middle(cell_at(grid, i)->text, cap);
	return nr_dropped;
}

/*
 * The texts are escaped already, and are UTF-8 in any locale. libsmartcols measures them by the
 * thread's locale, which is too slow to load for the many tables that are all ASCII.
 */
static char *aligned(const struct grid *grid)
{
	struct libscols_table *table = scols_new_table();
	struct libscols_line *line = NULL;
	static locale_t utf8;
	locale_t before;
	char *text;

	scols_table_enable_noheadings(table, true);
	scols_table_enable_noencoding(table, true);
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(table, "  ");
	for (size_t i = 0; i < grid->nr_columns; i++)
		scols_table_new_column(table, "", 0,
				       cell_at(grid, i)->width ? column_flags(grid, i) :
								 SCOLS_FL_HIDDEN);
	for (size_t i = 0; grid->nr_columns && i < grid->nr_cells; i++) {
		const char *cell = cell_at(grid, i)->text ?: "-";

		if (i % grid->nr_columns == 0)
			line = scols_table_new_line(table, NULL);
		if (scols_line_set_data(line, i % grid->nr_columns, cell))
			g_error("out of memory");
		if (!utf8 && !g_str_is_ascii(cell))
			utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	}
	before = uselocale(utf8);
	if (scols_print_table_to_string(table, &text))
		g_error("out of memory");
	uselocale(before);
	scols_unref_table(table);
	return text;
}

static void print_aligned(const struct grid *grid, FILE *out)
{
	unsigned int nr_dropped = fit(grid, grid->width ?: terminal_width(out));
	char *text = aligned(grid);

	for (char *rest = text; rest;)
		fprintf(out, "  %s\n", g_strchomp(strsep(&rest, "\n")));
	free(text);
	if (nr_dropped && !grid->width)
		fprintf(out, "No room for %u more column%s; widen the terminal, or use --csv.\n",
			nr_dropped, plural(nr_dropped));
}

static void print_csv(const struct grid *grid, FILE *out)
{
	for (size_t i = 0; i < grid->nr_cells; i++)
		fprintf(out, "%s%c", cell_at(grid, i)->text ?: "",
			(i + 1) % grid->nr_columns ? ',' : '\n');
}

static void print_json(const struct grid *grid, FILE *out)
{
	for (size_t i = grid->nr_columns; i < grid->nr_cells; i++) {
		size_t column = i % grid->nr_columns;

		fprintf(out, "%c%s:%s%s", column ? ',' : '{', cell_at(grid, column)->text,
			cell_at(grid, i)->text ?: "null",
			column + 1 < grid->nr_columns ? "" : "}\n");
	}
}

void grid_print(struct grid *grid, FILE *out)
{
	if (grid->format == &json_format)
		print_json(grid, out);
	else if (grid->format != &table_format)
		print_csv(grid, out);
	else if (grid->nr_columns && grid->nr_cells > grid->nr_columns)
		print_aligned(grid, out);
	for (size_t i = 0; i < grid->nr_cells; i++)
		free(cell_at(grid, i)->text);
	g_clear_pointer(&grid->cells, g_array_unref);
}
