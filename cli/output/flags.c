// SPDX-License-Identifier: GPL-2.0
#include "output/flags.h"

/* In the order of their bits. */
static const struct {
	const char *name;
	const char *meaning;
} flags[] = {
	{ "late", "a snapshot came late" },
	{ "merged", "snapshots were missed, so a row stands for several; the totals are right" },
	{ "throttled", "snapshots were left out to let the CPU work; the totals are right" },
	{ "foreign", "something else wrote to the counters' registers" },
	{ "gap", "for a while nothing was counted, so the totals are too low" },
	{ "enclave", "an SGX enclave suppressed counting, so the totals are too low.\n"
		     "Only a debug enclave that has opted in is counted: add --enclave-opt-in,\n"
		     "or with Intel's SDK run it with SGX_DBG_OPTIN=1" },
	{ "killed",
	  "a signal ended the command, so these are the counts of only part of its work" },
	{ "truncated", "the recording is cut short, so the end of the run is missing" },
	{ "failed", "the command failed, and may not have done its usual work" },
	{ "interrupted", "the user ended the run while the command was still at work" },
	{ "marks-lost", "marks were dropped or overwritten, so regions lack calls" },
	{ "overwritten", "the ring held less than --last asked for, so the start is missing" },
	{ "unfinished",
	  "counting ended before the command did, so these are the counts of only part of its work" },
	{ "left-running",
	  "the command left processes running, and the rest of their work is not counted" },
	{ "uncounted", "some of the process's work is not in the totals" },
	{ "adjusted",
	  "the module took over from RDPMC, so those calls may be off by a few counts" },
};

const char *flag_name(unsigned int bit)
{
	return flags[bit].name;
}

const char *flag_meaning(unsigned int bit)
{
	return flags[bit].meaning;
}
