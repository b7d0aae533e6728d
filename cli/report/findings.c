// SPDX-License-Identifier: GPL-2.0
/* The gate's findings, for a pull request and for a CI server. */
#include <math.h>

#include "output/text.h"
#include "report/gate.h"

static const struct finding *finding_at(const struct gate *gate, size_t index)
{
	return &g_array_index(gate->findings, struct finding, index);
}

static size_t count_failures(const struct gate *gate)
{
	size_t count = 0;

	for (size_t i = 0; i < gate->findings->len; i++)
		count += !!finding_at(gate, i)->failure;
	return count;
}

#define put_xml(text, out) print_with_entities(text, "&<>\"", out)
#define put_markdown(text, out) print_with_entities(text, "&<>\\`*_[]|~$!#", out)

static void put_figure(double value, FILE *out)
{
	if (isnan(value))
		fputs(" |", out);
	else if (value >= 1000 || (value >= 0 && value == floor(value)))
		fprintf(out, " %s |", grouped(round_count(value)).text);
	else
		fprintf(out, " %.4g |", value);
}

static void put_row(const struct gate *gate, const struct finding *finding, FILE *out)
{
	double percent = 100 * (finding->b - finding->a) / fabs(finding->a);

	fputs("| ", out);
	put_markdown(finding->region ?: "(the run)", out);
	fputs(" | ", out);
	put_markdown(finding->event, out);
	fputs(" |", out);
	if (!gate->is_budget)
		put_figure(finding->a, out);
	put_figure(finding->b, out);
	if (!gate->is_budget && isfinite(percent))
		fprintf(out, " %+.2f%%", percent);
	fprintf(out, "%s %s |\n", gate->is_budget ? "" : " |",
		finding->failure ? "**fails**" :
		finding->is_new	 ? "new" :
				   "passes");
}

void write_markdown(const struct gate *gate, FILE *out)
{
	size_t nr_failures = count_failures(gate);

	fprintf(out, "### rawpmc: the gate %s\n\n", nr_failures ? "fails" : "passes");
	for (size_t i = 0; i < gate->findings->len; i++) {
		if (!finding_at(gate, i)->failure)
			continue;
		fputs("- ", out);
		put_markdown(finding_at(gate, i)->failure, out);
		fputc('\n', out);
	}
	fputs(nr_failures ? "\n" : "", out);
	fputs(gate->is_budget ?
		      "| Region | Event | Count | Result |\n|---|---|--:|---|\n" :
		      "| Region | Event | Before | After | Change | Result |\n|---|---|--:|--:|--:|---|\n",
	      out);
	for (size_t i = 0; i < gate->findings->len; i++)
		if (finding_at(gate, i)->event)
			put_row(gate, finding_at(gate, i), out);
}

void write_junit(const struct gate *gate, FILE *out)
{
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
		"<testsuite name=\"rawpmc\" tests=\"%u\" failures=\"%zu\" errors=\"0\">\n",
		gate->findings->len, count_failures(gate));
	for (size_t i = 0; i < gate->findings->len; i++) {
		const struct finding *finding = finding_at(gate, i);

		fputs("<testcase classname=\"", out);
		put_xml(finding->region ?: "the run", out);
		fputs("\" name=\"", out);
		put_xml(finding->event ?: "can be compared", out);
		fputs("\">", out);
		if (finding->failure) {
			fputs("<failure message=\"", out);
			put_xml(finding->failure, out);
			fputs("\"/>", out);
		}
		fputs("</testcase>\n", out);
	}
	fputs("</testsuite>\n</testsuites>\n", out);
}
