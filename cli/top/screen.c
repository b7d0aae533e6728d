// SPDX-License-Identifier: GPL-2.0
/* The live view on the terminal. */
#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "output/metrics.h"
#include "output/text.h"
#include "top/top.h"

#define HEAD_LINES 2
#define FOOT_LINES 1
#define NR_LEVELS 8
#define NUMBER_WIDTH 8
#define CONTROL_L 12

/* Where each part of a line starts. */
struct stops {
	int name, numbers, history;
};

int screen_open(struct screen **screen)
{
	setlocale(LC_CTYPE, "");
	*screen = newterm(NULL, stdout, stdin);
	if (!*screen)
		return fail("unknown terminal type '%s'; set TERM, for instance to xterm",
			    getenv("TERM") ?: "");
	cbreak();
	noecho();
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
	set_escdelay(25);
	curs_set(0);
	if (has_colors() && start_color() == OK && use_default_colors() == OK) {
		init_pair(COLOR_CYAN, COLOR_CYAN, -1);
		init_pair(COLOR_RED, COLOR_RED, -1);
	}
	return STATUS_OK;
}

void screen_close(struct screen **screen)
{
	endwin();
	delscreen(*screen);
	*screen = NULL;
}

/* Cut at the right edge, where curses would wrap. */
static void put_text(int y, int x, int room, const char *text)
{
	char *clean = printable(text);

	if (room > COLS - x)
		room = COLS - x;
	if (room > 0)
		mvaddnstr(y, x, clean, room);
	free(clean);
}

static void put_number(int y, int x, const char *text)
{
	if (x + NUMBER_WIDTH <= COLS)
		put_text(y, x + NUMBER_WIDTH - text_width(text), NUMBER_WIDTH, text);
}

static struct field value_text(const struct rawpmc_quantity *quantity, double value)
{
	struct field field = { "-" };

	if (isnan(value))
		return field;
	if (!is_metric(quantity) || fabs(value) >= 1000)
		return rounded(value);
	snprintf(field.text, sizeof(field.text),
		 is_percent(quantity) ? "%.1f%%" :
		 quantity->bounded    ? "%.2f" :
					"%.3g",
		 value);
	return field;
}

/* The value of @age frames ago. */
static float past(const struct top *top, const struct series *series, int age)
{
	uint64_t nr_frames = top->feeds[series->scope].nr_frames;

	if (age >= HISTORY || (uint64_t)age >= nr_frames)
		return NAN;
	return series->history[(nr_frames - 1 - age) % HISTORY];
}

/* The newest is on the right, and the tallest is the peak that it returns. */
static float draw_history(const struct top *top, const struct series *series, int y, int x)
{
	static const char *const levels[2][NR_LEVELS] = {
		{ "_", ".", "-", "=", "+", "*", "%", "#" },
		{ "\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586", "\u2587", "\u2588" },
	};
	bool has_blocks = !strcmp(nl_langinfo(CODESET), "UTF-8");
	int width = COLS - 1 - x;
	float peak = past(top, series, 0);

	for (int age = 1; age < width; age++)
		peak = fmaxf(peak, past(top, series, age));
	attron(COLOR_PAIR(COLOR_CYAN));
	for (int age = 0; age < width; age++) {
		float value = past(top, series, age);
		long level = value > 0 ? lroundf(value / peak * (NR_LEVELS - 1)) : 0;

		if (!isnan(value))
			mvaddstr(y, x + width - 1 - age, levels[has_blocks][level]);
	}
	attroff(COLOR_PAIR(COLOR_CYAN));
	return peak;
}

static void draw_series(const struct top *top, const struct series *series, int y,
			const struct stops *stops)
{
	const struct feed *feed = &top->feeds[series->scope];
	const struct rawpmc_quantity *quantity = series->quantity;
	float peak = draw_history(top, series, y, stops->history);

	if (series == &top->series[feed->first_series] || y == HEAD_LINES) {
		attron(A_BOLD);
		put_text(y, 0, stops->name, top->sink.info->scopes[series->scope]->name);
		attron(COLOR_PAIR(COLOR_RED));
		put_text(y, stops->history, COLS, flags_text(feed->shown_flags).text);
		if (feed->shown_flags && stops->history < COLS)
			addch(' ');
		attrset(A_NORMAL);
	}
	put_text(y, stops->name, stops->numbers - stops->name, series->quantity->name);
	put_number(y, stops->numbers, value_text(quantity, past(top, series, 0)).text);
	put_number(y, stops->numbers + NUMBER_WIDTH, value_text(quantity, peak).text);
	if (series->counted)
		put_number(y, stops->numbers + 2 * NUMBER_WIDTH,
			   rounded((double)series->total).text);
}

static struct stops find_stops(const struct top *top)
{
	int scope_width = sizeof("CPU") - 1, name_width = sizeof("event") - 1;
	struct stops stops;

	for (size_t i = 0; i < top->nr_series; i++) {
		const struct series *series = &top->series[i];
		int width = text_width(top->sink.info->scopes[series->scope]->name);

		scope_width = width > scope_width ? width : scope_width;
		width = text_width(series->quantity->name);
		name_width = width > name_width ? width : name_width;
	}
	stops.name = scope_width + 2;
	stops.numbers = stops.name + (name_width < COLS / 3 ? name_width : COLS / 3);
	stops.history = stops.numbers + 3 * NUMBER_WIDTH + 2;
	return stops;
}

static void draw_frame(const struct top *top, const struct stops *stops, long page)
{
	const struct rawpmc_info *info = top->sink.info;
	const struct rawpmc_params *params = info->params;
	char *text = g_strdup_printf(
		"rawpmc top   %.0f s   %s missed%s%s",
		info->summary->last_ns ? seconds_into_run(info, info->summary->last_ns) : 0,
		grouped(info->summary->missed).text,
		params->nr_sets > 1 ? "   events are multiplexed: rates are estimates" : "",
		info->has_intervals || params->nr_sets > 1 ?
			"" :
			"   no rates: this measurement has no interval");

	put_text(0, 0, COLS, text);
	free(text);
	attron(A_REVERSE);
	mvhline(1, 0, ' ' | A_REVERSE, COLS);
	put_text(1, 0, stops->name, "CPU");
	put_text(1, stops->name, stops->numbers - stops->name, "event");
	put_number(1, stops->numbers, "per s");
	put_number(1, stops->numbers + NUMBER_WIDTH, "peak");
	put_number(1, stops->numbers + 2 * NUMBER_WIDTH, "total");
	put_text(1, stops->history, COLS, "history");
	attroff(A_REVERSE);
	if (page > 0)
		put_text(LINES - 1, 0, COLS,
			 (long)top->nr_series > page ? "q quits; arrows and page keys scroll" :
						       "q quits");
}

static void draw(struct top *top, long page)
{
	struct stops stops = find_stops(top);
	long count = (long)top->nr_series;

	if (top->first_shown > count - page)
		top->first_shown = count - page;
	if (top->first_shown < 0)
		top->first_shown = 0;
	erase();
	draw_frame(top, &stops, page);
	for (int i = 0; i < page && top->first_shown + i < count; i++)
		draw_series(top, &top->series[top->first_shown + i], HEAD_LINES + i, &stops);
	refresh();
	top->changed = false;
}

static long page_size(void)
{
	return LINES - HEAD_LINES - FOOT_LINES;
}

static long scroll_for(int key, long all)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -page_size();
	case KEY_NPAGE:
	case ' ':
		return page_size();
	case KEY_HOME:
		return -all;
	case KEY_END:
		return all;
	default:
		return 0;
	}
}

int screen_update(struct top *top)
{
	/* A resize comes as a key, and needs nothing but the redrawing. */
	for (int key = getch(); key != ERR; key = getch()) {
		if (key == 'q' || key == 'Q')
			return SINK_ENOUGH;
		if (key == CONTROL_L)
			clearok(curscr, TRUE);
		top->first_shown += scroll_for(key, (long)top->nr_series);
		draw(top, page_size());
	}
	if (top->changed)
		draw(top, page_size());
	return STATUS_OK;
}

void screen_size(int *lines, int *columns)
{
	*lines = (int)MAX(page_size(), 0);
	*columns = COLS;
}

int screen_show_table(const char *heading, const char *table, bool changed)
{
	g_auto(GStrv) lines = NULL;

	for (int key = getch(); key != ERR; key = getch()) {
		if (key == 'q' || key == 'Q')
			return SINK_ENOUGH;
		clearok(curscr, key == CONTROL_L);
		changed = true;
	}
	if (!changed)
		return STATUS_OK;
	erase();
	put_text(0, 0, COLS, heading);
	lines = g_strsplit(table, "\n", -1);
	for (int y = 1; y < LINES - FOOT_LINES && lines[y - 1]; y++)
		mvaddstr(y, 0, lines[y - 1]);
	mvchgat(1, 0, -1, A_REVERSE, 0, NULL);
	put_text(LINES - 1, 0, COLS, "q quits");
	refresh();
	return STATUS_OK;
}
