// SPDX-License-Identifier: GPL-2.0
/* gnuplot cannot fit a label into a box, so this picture is written directly. */
#include <math.h>
#include <zlib.h>

#include "output/metrics.h"
#include "output/names.h"
#include "output/text.h"
#include "plot/flame.h"
#include "profile/tree.h"

/* In pixels. */
#define WIDTH 1200
#define MARGIN 10
#define HEADING 76
#define ROW 17
#define LETTER 7.3 /* of the monospace font */
#define PADDING 3
#define LEAST_WIDTH 0.5
#define SWATCH 12
#define SCALE_STEPS 16

/* Rarely sampled boxes have wild values, so only those above this share set the colour scale. */
#define LEAST_FOR_SCALE 0.01

struct color {
	double red, green, blue;
};

enum code {
	CODE_USER,
	CODE_INLINED,
	CODE_KERNEL,
	CODE_GENERATED,
	CODE_OTHER,
	NR_CODES
};

static const struct {
	const char *name;
	struct color color;
} codes[NR_CODES] = {
	[CODE_USER] = { "user", { 244, 160, 90 } },
	[CODE_INLINED] = { "inlined", { 250, 215, 130 } },
	[CODE_KERNEL] = { "kernel", { 140, 185, 225 } },
	[CODE_GENERATED] = { "generated", { 150, 205, 140 } },
	[CODE_OTHER] = { "other", { 205, 205, 205 } },
};

/* Blue to orange, which people who confuse red and green can tell apart. */
static const struct color scale[] = { { 90, 150, 215 }, { 240, 232, 205 }, { 235, 115, 60 } };

struct box {
	const struct branch *branch;
	double x;
	unsigned int level;
	double value; /* of the metric */
};

struct flame {
	struct profile *profile;
	const struct rawpmc_quantity *metric; /* or NULL */
	struct profile_pair *pair; /* or NULL; the profile is then its B */
	double critical; /* as critical_value() gives it for the boxes */
	FILE *out;
	double pixels; /* for each unit of the amount */
	GArray *boxes;
	double low, high;
};

static void put_text(const char *text, FILE *out)
{
	print_with_entities(text, "&<>", out);
}

static void put_label(double x, double y, const char *style, const char *text, FILE *out)
{
	fprintf(out, "<text x=\"%.1f\" y=\"%.1f\"%s>", x, y, style);
	put_text(text, out);
	fputs("</text>", out);
}

static void put_rectangle(double x, double y, double width, double height, struct color color,
			  FILE *out)
{
	fprintf(out,
		"<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"#%02x%02x%02x\"/>",
		x, y, width, height, (int)color.red, (int)color.green, (int)color.blue);
}

static double width_of(const struct flame *flame, const struct branch *branch)
{
	return branch->weights[WEIGHT_AMOUNT] * flame->pixels;
}

static void add_box(struct flame *flame, const struct branch *branch, double x, unsigned int level)
{
	struct profile *profile = flame->profile;
	struct box box = { branch, x, level, NAN };

	if (flame->metric)
		box.value = profile_metric(profile, flame->metric, branch->weights);
	if (branch->weights[WEIGHT_AMOUNT] >= LEAST_FOR_SCALE * profile->all[WEIGHT_AMOUNT]) {
		flame->low = fmin(flame->low, box.value);
		flame->high = fmax(flame->high, box.value);
	}
	g_array_append_val(flame->boxes, box);
}

/* Level by level, so the last box is among the highest. */
static void lay_out(struct flame *flame, const struct branch *root)
{
	add_box(flame, root, MARGIN, 0);
	for (size_t i = 0; i < flame->boxes->len; i++) {
		struct box parent = g_array_index(flame->boxes, struct box, i);

		for (const GSList *link = parent.branch->children; link; link = link->next) {
			const struct branch *child = link->data;

			if (width_of(flame, child) >= LEAST_WIDTH)
				add_box(flame, child, parent.x, parent.level + 1);
			parent.x += width_of(flame, child);
		}
	}
}

static struct color blend(struct color a, struct color b, double part)
{
	return (struct color){ a.red + (b.red - a.red) * part, a.green + (b.green - a.green) * part,
			       a.blue + (b.blue - a.blue) * part };
}

static struct color on_scale(double place)
{
	place = 2 * fmin(fmax(place, 0), 1);
	return place < 1 ? blend(scale[0], scale[1], place) : blend(scale[1], scale[2], place - 1);
}

static enum code code_of(const struct function *function)
{
	if (!function || !*function->file || *function->name == '[')
		return CODE_OTHER;
	if (!strcmp(function->file, KERNEL_FILE))
		return CODE_KERNEL;
	if (!strcmp(function->file, JIT_FILE))
		return CODE_GENERATED;
	return function->inlined ? CODE_INLINED : CODE_USER;
}

static struct difference change_in(const struct flame *flame, const struct box *box)
{
	const double *weights = box->branch->weights;

	return difference_of(flame->pair, weights + flame->profile->nr_sums, WEIGHT_AMOUNT, weights,
			     WEIGHT_AMOUNT);
}

static bool is_sure(const struct flame *flame, struct difference change)
{
	return fabs(change.b - change.a) > flame->critical * change.error;
}

static struct color color_of_change(const struct flame *flame, struct difference change)
{
	if (!is_sure(flame, change))
		return isnan(change.error) ? codes[CODE_OTHER].color : on_scale(0.5);
	return on_scale(0.5 + 0.5 * (change.b - change.a) / fmax(change.a, change.b));
}

/* A function has its own shade, the same in every picture, so that neighbours stand apart. */
static struct color color_of(const struct flame *flame, const struct box *box, const char *name)
{
	static const struct color white = { 255, 255, 255 };
	double range = flame->high - flame->low;

	if (flame->pair)
		return color_of_change(flame, change_in(flame, box));
	if (!flame->metric)
		return blend(codes[code_of(box->branch->function)].color, white,
			     (double)(crc32(0, (const void *)name, strlen(name)) % 30) / 100);
	if (isnan(box->value))
		return codes[CODE_OTHER].color;
	return on_scale(range > 0 ? (box->value - flame->low) / range : 0.5);
}

static struct field metric_text(const struct flame *flame, double value)
{
	struct field field;

	*put_metric(field.text, flame->metric, value, true) = '\0';
	return field;
}

static int shown_width(const char *text)
{
	g_autofree char *clean = printable(text);

	return text_width(clean);
}

/* As much of the name as there is room for, in whole characters. */
static char *fitted(const char *name, double width)
{
	int room = (int)((width - 2 * PADDING) / LETTER);
	char *text = g_strdup_printf("%.*s", room > 0 ? 4 * room + 4 : 0, name), *shorter;
	size_t end = strlen(text);

	if (shown_width(text) <= room)
		return text;
	while (end && ((text[end] & 0xc0) == 0x80 || shown_width(text) > room - 2)) {
		while (--end && (text[end] & 0xc0) == 0x80)
			;
		text[end] = '\0';
	}
	shorter = g_strdup_printf("%s%s", text, end ? ".." : "");
	free(text);
	return shorter;
}

static void put_change(const struct flame *flame, struct difference change)
{
	if (change.a)
		fprintf(flame->out, ", %+.1f%% from A", 100 * (change.b - change.a) / change.a);
	else
		fputs(", not in A", flame->out);
	if (!is_sure(flame, change))
		fputs(" (within noise)", flame->out);
}

static void put_tip(const struct flame *flame, const struct box *box, const char *name)
{
	const struct function *function = box->branch->function;
	const double *weights = box->branch->weights;
	uint64_t samples = (uint64_t)weights[WEIGHT_SAMPLES];
	FILE *out = flame->out;

	fputs("<title>", out);
	put_text(name, out);
	if (function && *function->file) {
		fputs(function->inlined ? ", inlined in " : ", in ", out);
		put_text(basename(function->file), out);
	}
	fprintf(out, ": %.2f%%, %s sample%s",
		100 * weights[WEIGHT_AMOUNT] / flame->profile->all[WEIGHT_AMOUNT],
		grouped(samples).text, plural(samples));
	if (flame->metric && !isnan(box->value)) {
		fputs(", ", out);
		put_text(flame->metric->name, out);
		fprintf(out, " %s", metric_text(flame, box->value).text);
	}
	if (flame->pair)
		put_change(flame, change_in(flame, box));
	fputs("</title>", out);
}

static void put_box(const struct flame *flame, const struct box *box, double y)
{
	const char *name = box->branch->function ? box->branch->function->name : "all";
	double width = width_of(flame, box->branch);
	g_autofree char *shorter = short_name(name);
	char *label = fitted(shorter, width);

	fputs("<g>", flame->out);
	put_tip(flame, box, name);
	put_rectangle(box->x, y, width > 4 * LEAST_WIDTH ? width - 1 : width, ROW - 1,
		      color_of(flame, box, name), flame->out);
	if (*label)
		put_label(box->x + PADDING, y + ROW - 5, "", label, flame->out);
	fputs("</g>\n", flame->out);
	free(label);
}

/* Returns where the next word goes. */
static double put_word(double x, double y, const char *word, FILE *out)
{
	put_label(x, y, "", word, out);
	return x + LETTER * (text_width(word) + 1);
}

static double put_swatch(double x, double y, struct color color, const char *name, FILE *out)
{
	put_rectangle(x, y - SWATCH + 2, SWATCH, SWATCH, color, out);
	return put_word(x + SWATCH + PADDING, y, name, out) + LETTER;
}

static double put_scale(double x, double y, const char *low, const char *high, FILE *out)
{
	x = put_word(x, y, low, out);
	for (int step = 0; step <= SCALE_STEPS; step++)
		put_rectangle(x + step * SWATCH, y - SWATCH + 2, SWATCH + 1, SWATCH,
			      on_scale((double)step / SCALE_STEPS), out);
	return put_word(x + (SCALE_STEPS + 1) * SWATCH + LETTER, y, high, out) + 2 * LETTER;
}

static void put_legend(const struct flame *flame, double y)
{
	double x = MARGIN;
	FILE *out = flame->out;

	if (flame->pair) {
		x = put_scale(x, y, "less than in A", "more than in A", out);
		x = put_swatch(x, y, on_scale(0.5), "within noise", out);
		put_swatch(x, y, codes[CODE_OTHER].color, "too few samples", out);
	} else if (flame->metric) {
		x = put_word(x, y, flame->metric->name, out);
		if (is_inexact(flame->metric))
			x = put_word(x, y, "(estimate)", out);
		put_scale(x + LETTER, y, metric_text(flame, flame->low).text,
			  metric_text(flame, flame->high).text, out);
	} else {
		for (int code = 0; code < CODE_OTHER; code++)
			x = put_swatch(x, y, codes[code].color, codes[code].name, out);
	}
}

static void put_heading(const struct flame *flame, const char *title)
{
	const struct profile *profile = flame->profile;
	uint64_t samples = (uint64_t)profile->all[WEIGHT_SAMPLES];
	unsigned int flags = profile->info->summary->flags |
			     (flame->pair ? flame->pair->sides[0]->info->summary->flags : 0);
	char *line =
		g_strdup_printf("%s sample%s. Width is %s%s; callers are below their callees.%s%s",
				grouped(samples).text, plural(samples),
				profile->info->params->interval_ns ? "time" : profile->amount_name,
				flame->pair ? " in B" : "", flags ? " Flags: " : "",
				flags_text(flags).text);

	put_label(MARGIN, 22, " font-size=\"16\" font-weight=\"bold\"", title, flame->out);
	put_label(MARGIN, 42, flags ? " fill=\"#b00000\"" : "", line, flame->out);
	put_legend(flame, 62);
	fputc('\n', flame->out);
	free(line);
}

static void write_tree(struct flame flame, struct tree *tree, const char *title)
{
	unsigned int top, height;
	const struct box *boxes;
	FILE *out = flame.out;
	size_t nr_judged = 0;

	flame.pixels = (WIDTH - 2 * MARGIN) / fmax(flame.profile->all[WEIGHT_AMOUNT], 1);
	flame.boxes = g_array_new(false, false, sizeof(struct box));
	flame.low = flame.high = NAN;
	lay_out(&flame, tree->root);
	boxes = &g_array_index(flame.boxes, struct box, 0);
	for (size_t i = 0; flame.pair && i < flame.boxes->len; i++)
		nr_judged += !isnan(change_in(&flame, &boxes[i]).error);
	flame.critical = critical_value(nr_judged);
	top = boxes[flame.boxes->len - 1].level;
	height = HEADING + (top + 1) * ROW + MARGIN;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\""
		" font-family=\"monospace\" font-size=\"12\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
		WIDTH, height, WIDTH, height);
	put_heading(&flame, title);
	for (size_t i = 0; i < flame.boxes->len; i++)
		put_box(&flame, &boxes[i], HEADING + (top - boxes[i].level) * ROW);
	fputs("</svg>\n", out);
	g_array_unref(flame.boxes);
	tree_free(tree);
}

void write_flame_graph(struct profile *profile, const char *title,
		       const struct rawpmc_quantity *metric, FILE *out)
{
	struct tree tree;

	tree_build(&tree, profile, TREE_OF_CALLEES);
	write_tree((struct flame){ profile, metric, .out = out }, &tree, title);
}

void write_differential_flame_graph(struct profile_pair *pair, const char *title, FILE *out)
{
	struct tree tree;

	tree_build_pair(&tree, pair);
	write_tree((struct flame){ pair->sides[1], .pair = pair, .out = out }, &tree, title);
}
