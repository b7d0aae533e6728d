// SPDX-License-Identifier: GPL-2.0
#include <libsmartcols.h>
#include <locale.h>
#include <math.h>

#include "output/grid.h"
#include "output/text.h"

struct grid_cell {
	char *text; /* ready to print, or NULL for no value */
	bool is_number;
};

static void add(struct grid *grid, char *text, bool is_number)
{
	struct grid_cell cell = { text, is_number };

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
		scols_table_new_column(table, "", 0, column_flags(grid, i));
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
	char *text = aligned(grid);

	for (char *rest = text; rest;)
		fprintf(out, "  %s\n", g_strchomp(strsep(&rest, "\n")));
	free(text);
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
	else if (grid->nr_cells > grid->nr_columns)
		print_aligned(grid, out);
	for (size_t i = 0; i < grid->nr_cells; i++)
		free(cell_at(grid, i)->text);
	g_clear_pointer(&grid->cells, g_array_unref);
}
