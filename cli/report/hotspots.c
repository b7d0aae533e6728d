// SPDX-License-Identifier: GPL-2.0
/* The functions that snapshots interrupted most often, and who called them. */
#include "output/names.h"
#include "output/text.h"
#include "profile/table.h"
#include "profile/tree.h"
#include "report/report.h"

#define MAX_TABLE_LINES 40
/* The table shows the callers of so many functions, down to these shares. */
#define MAX_CALLEES 5
#define LEAST_OF_ALL 0.02
#define LEAST_OF_CALLEE 0.05
#define MAX_CALLERS 6

static void add_name(GString *line, const char *before, const struct function *function)
{
	g_autofree char *name = shown_name(function), *clean = printable(name);

	g_string_append_printf(line, "%s%s", before, clean);
}

/* It frees @line. */
static void print_line(double percent, int indent, GString *line, FILE *out)
{
	int start = fprintf(out, "%8.2f%*s", percent, indent, ""), width = terminal_width(out);

	if (width)
		cut_middle(line->str, width - start);
	fprintf(out, "%s\n", line->str);
	g_string_free(line, true);
}

/* A line follows the callers until they part. Returns the branch where they do, or NULL. */
static const struct branch *add_chain(const struct branch *branch, unsigned int *depth,
				      GString *line)
{
	double amount = branch->weights[WEIGHT_AMOUNT];

	add_name(line, "<- ", branch->function);
	for (++*depth; branch->children; ++*depth) {
		const struct branch *heaviest = branch->children->data;

		if (*depth >= MAX_CALLERS) {
			g_string_append(line, " <- ...");
			return NULL;
		}
		if (heaviest->weights[WEIGHT_AMOUNT] < (1 - LEAST_OF_CALLEE) * amount)
			break;
		branch = heaviest;
		add_name(line, " <- ", branch->function);
	}
	return branch;
}

/* NOLINTNEXTLINE(misc-no-recursion): it ends at MAX_CALLERS. */
static void print_callers_of(const struct branch *callee, double least, double whole, int indent,
			     unsigned int depth, FILE *out)
{
	for (const GSList *link = callee ? callee->children : NULL; link; link = link->next) {
		const struct branch *caller = link->data;
		double amount = caller->weights[WEIGHT_AMOUNT];
		unsigned int reached = depth;
		GString *line;

		if (amount < least)
			break;
		line = g_string_new(NULL);
		caller = add_chain(caller, &reached, line);
		print_line(100 * amount / whole, indent, line, out);
		print_callers_of(caller, least, whole, indent + 3, reached, out);
	}
}

static void print_callers(struct profile *profile, FILE *out)
{
	double whole = profile->all[WEIGHT_AMOUNT];
	struct tree tree;

	tree_build(&tree, profile, TREE_OF_CALLERS);
	fputs("\n  self %  function, and its callers\n", out);
	for (size_t i = 0; i < MAX_CALLEES && g_slist_nth(tree.root->children, i); i++) {
		const struct branch *callee = g_slist_nth_data(tree.root->children, i);
		double amount = callee->weights[WEIGHT_AMOUNT];
		GString *line;

		if (i && amount < LEAST_OF_ALL * whole)
			break;
		line = g_string_new(NULL);
		add_name(line, "", callee->function);
		print_line(100 * amount / whole, 2, line, out);
		print_callers_of(callee, LEAST_OF_CALLEE * amount, whole, 4, 0, out);
	}
	tree_free(&tree);
}

static void print_hotspots(const struct request *request, struct profile *profile)
{
	uint64_t samples = (uint64_t)profile->all[WEIGHT_SAMPLES];
	struct ranking_layout layout = { request->format, request->options->splits,
					 .max_lines = MAX_TABLE_LINES };

	fprintf(remarks(request),
		"A statistical ranking of %s sample%s. An event's percentage is that of the rows\n"
		"which ended in the function, not a count made inside it.%s\n\n",
		grouped(samples).text, plural(samples),
		profile->has_callers ? " A total includes its callees." : "");
	remark_on_rest(request, print_ranking(profile, &layout, request->output.file));
	if (profile->has_callers && request->format == &table_format && !request->options->splits &&
	    profile->all[WEIGHT_AMOUNT])
		print_callers(profile, request->output.file);
	print_profile_warnings(profile, remarks(request));
}

int report_hotspots(struct request *request)
{
	const struct options *options = request->options;
	bool stacks = has_callers(request->sessions[0]);
	/* Without callers to show it in, inlined code stays with the function that holds it. */
	struct profile_request wanted =
		chosen_profile(options, (stacks && !ranks_files(options->splits)) ||
						options->splits & (SPLIT_LINE | SPLIT_ADDRESS));
	struct profile *profile;
	int status;

	for (int side = 0; side < 2 && options->splits & SPLIT_CALLER; side++)
		if (request->sessions[side] && !has_callers(request->sessions[side]))
			return bad_usage("'%s' has no callers to sort by; record with -g",
					 rawpmc_session_info(request->sessions[side])->path);
	if (request->sessions[1])
		return report_hotspots_diff(request);
	status = profile_load(&profile, request->sessions[0], &wanted);
	if (!has_failed(status) && !output_commit(&request->output, false))
		print_hotspots(request, profile);
	profile_free(profile);
	return status;
}
