// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/collect.h"
#include "output/grid.h"
#include "output/text.h"

struct grid_cell {
	char *text; /* ready to print, or NULL for no value */
	bool is_number;
};

struct grid_column {
	int width; /* 0 if it is left out */
	bool is_number;
};

static void add(struct grid *grid, char *text, bool is_number)
{
	grid->cells = grow(grid->cells, grid->nr_cells, sizeof(*grid->cells));
	grid->cells[grid->nr_cells++] = (struct grid_cell){ text, is_number };
}

void grid_init(struct grid *grid, const struct format *format, const char *titles)
{
	char *copy = xstrdup(titles), *rest = copy;

	*grid = (struct grid){ .format = format };
	while (rest)
		grid_title(grid, strsep(&rest, ","));
	free(copy);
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
	add(grid, xasprintf("%s%s", sign, text), true);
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
	add(grid, xstrdup(text), true);
}

void grid_numeral(struct grid *grid, const char *text)
{
	add(grid, xstrdup(text), true);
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

static struct grid_column *measure(const struct grid *grid)
{
	struct grid_column *columns = xcalloc(grid->nr_columns, sizeof(*columns));

	for (size_t i = grid->nr_cells; i--;) {
		struct grid_column *column = &columns[i % grid->nr_columns];
		const struct grid_cell *cell = &grid->cells[i];
		bool is_title = i < grid->nr_columns;

		if (!cell->text || (is_title && !column->width))
			continue;
		if (text_width(cell->text) > column->width)
			column->width = text_width(cell->text);
		column->is_number |= cell->is_number;
	}
	return columns;
}

static void print_aligned(const struct grid *grid, FILE *out)
{
	struct grid_column *columns = measure(grid);
	bool only_titles = grid->nr_cells == grid->nr_columns;

	for (size_t line = 0; !only_titles && line < grid->nr_cells; line += grid->nr_columns) {
		int spaces = 0;

		for (size_t i = 0; i < grid->nr_columns; i++) {
			const char *text = grid->cells[line + i].text ?: "-";
			int slack = columns[i].width - text_width(text);

			if (!columns[i].width)
				continue;
			spaces += 2 + (columns[i].is_number ? slack : 0);
			if (*text) {
				fprintf(out, "%*s%s", spaces, "", text);
				spaces = 0;
			}
			spaces += columns[i].is_number ? 0 : slack;
		}
		fputc('\n', out);
	}
	free(columns);
}

static void print_csv(const struct grid *grid, FILE *out)
{
	for (size_t i = 0; i < grid->nr_cells; i++)
		fprintf(out, "%s%c", grid->cells[i].text ?: "",
			(i + 1) % grid->nr_columns ? ',' : '\n');
}

static void print_json(const struct grid *grid, FILE *out)
{
	for (size_t i = grid->nr_columns; i < grid->nr_cells; i++) {
		size_t column = i % grid->nr_columns;

		fprintf(out, "%c%s:%s%s", column ? ',' : '{', grid->cells[column].text,
			grid->cells[i].text ?: "null", column + 1 < grid->nr_columns ? "" : "}\n");
	}
}

void grid_print(struct grid *grid, FILE *out)
{
	if (grid->format == &table_format)
		print_aligned(grid, out);
	else if (grid->format == &json_format)
		print_json(grid, out);
	else
		print_csv(grid, out);
	for (size_t i = 0; i < grid->nr_cells; i++)
		free(grid->cells[i].text);
	free(grid->cells);
}
