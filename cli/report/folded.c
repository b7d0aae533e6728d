// SPDX-License-Identifier: GPL-2.0
/* Folded stacks, which flame graph tools read: "thread;main;caller;leaf WEIGHT". */
#include <inttypes.h>

#include "output/text.h"
#include "profile/tree.h"
#include "report/report.h"

/* The format has no quoting. */
static void print_name(const char *before, const char *name, FILE *out)
{
	char *clean = escaped(name, TEXT_IN_FOLDED_STACK);

	fprintf(out, "%s%s", before, clean);
	free(clean);
}

/* It has no comments either, so flags are a frame under all others. */
static void print_stack(const struct branch *branch, unsigned int flags, FILE *out)
{
	g_autoptr(GSList) path = NULL;

	for (const struct branch *step = branch; step->parent; step = step->parent)
		path = g_slist_prepend(path, (void *)step->function->name);
	if (flags)
		fprintf(out, "[flags: %s];", flags_text(flags).text);
	for (const GSList *name = path; name; name = name->next)
		print_name(name == path ? "" : ";", name->data, out);
	fprintf(out, " %" PRIu64 "\n", round_count(branch->self));
}

int report_folded(struct request *request)
{
	struct profile_request wanted = chosen_profile(request->options, true);
	struct profile *profile;
	struct tree tree;
	int status = profile_load(&profile, request->sessions[0], &wanted);

	if (!has_failed(status) && !output_commit(&request->output, false)) {
		tree_build(&tree, profile, TREE_OF_CALLEES);
		for (size_t i = 0; i < tree.branches->len; i++) {
			const struct branch *branch = tree.branches->pdata[i];

			if (branch->self)
				print_stack(branch, profile->info->summary->flags,
					    request->output.file);
		}
		tree_free(&tree);
		print_profile_warnings(profile, stderr);
	}
	profile_free(profile);
	return status;
}
