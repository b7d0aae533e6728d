// SPDX-License-Identifier: GPL-2.0
/* --fail-above with one recording: limits on the counts themselves. */
#include <math.h>

#include "report/report.h"

int check_budget(struct request *request)
{
	bool of_regions = request->options->view.number == VIEW_REGIONS;
	struct rawpmc_session *session = request->sessions[0];
	const struct rawpmc_info *info = rawpmc_session_info(session);
	g_autoptr(GArray) lines = lines_of(session, of_regions);
	struct comparison comparison = { request, { info, info }, .of_regions = of_regions };

	fflush(request->output.file);
	request->sessions[1] = session;
	check_comparable(&comparison);
	request->sessions[1] = NULL;
	for (size_t i = 0; i < lines->len; i++) {
		const struct compared_line *line = &g_array_index(lines, struct compared_line, i);

		check_line(&comparison, line, NAN, line->samples[1]->median.real);
	}
	return gate_verdict(&request->gate, 0, info->summary->flags,
			    of_regions ? RAWPMC_RUN_MARKS_LOST : 0);
}
