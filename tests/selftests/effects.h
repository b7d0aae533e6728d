/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each option does, for effects_test.c, which fails for an option that has no row here.
 * A row can be as short as { "report plot", "--name", "VALUE", "--hotspots" }.
 */
#ifndef EFFECTS_H
#define EFFECTS_H

#include <stdbool.h>

struct effect {
	const char *commands;
	const char *option;
	const char *value; /* or NULL */
	const char *needs; /* other options, without which it is refused or has nothing to do */
	/*
	 * A regular expression that the transcript matches with the option, and not without;
	 * after a '!', the reverse. NULL if the option only has to change the transcript,
	 * which will do for a command that always prints the same.
	 */
	const char *sign;
	const char *yields; /* options that already do what it asks, or that hide its sign */
	const char *stage; /* shell words that go before "rawpmc" */
	bool fails; /* its effect is a failure, which would hide that of any other option */
	const char *excuse; /* why no run here can show its effect; it only has to be accepted */
};

/* How a command is run. The inputs are in the parent directory. */
struct usage {
	const char *command;
	const char *base; /* an option that it cannot do without */
	const char *arguments;
	const char *beside; /* the duration of a measurement that runs beside it, or NULL */
	bool terminal;
};

static const struct usage usages[] = {
	{ "stat", "", "-- observed" },
	{ "record", "--output run", "-- observed" },
	{ "top", "", "-- observed", .terminal = true },
	{ "export", "--textfile series.prom", "-- observed" },
	{ "follow", "", "", .beside = "200ms" },
	{ "mark", "", "here", .beside = "10s" },
	{ "report", "", "../before" },
	{ "plot", "--output script.gp", "../before" },
	{ "annotate", "", "../before" },
	{ "archive", "--output packed", "../before" },
	{ "bench", "--code ../growing", "" },
	{ "roofline", "--output roof.gp", "-- observed" },
	{ "list", "", "inst retired" },
	{ "explain", "", "0x00c0" },
	{ "tables", "", "" },
	{ "doctor", "--cpus 2", "" },
};

#define COUNTING "stat record top export"
#define READING "report plot"

#define INTERVALS "--interval 10ms"
#define TOO_MANY "--event r01c4,r02c4,r04c4,r08c4,r10c4,r20c4,r40c4,r01c5,r02c5"
#define FLAME "--flame --output flame.svg"
#define NO_SERVER "DEBUGINFOD_URLS=file:///nowhere"
#define AS_BOB "SUDO_UID=$(id -u bob) SUDO_GID=$(id -g bob)"
#define AS_ALICE_AT_TERMINAL "exec <$TERMINAL 2>$TERMINAL; sudo -u alice env TERM=vt100"
#define PERF "perf stat -C 0 -e branches -o /dev/null -- "
#define WATCHDOG "echo 1 >/proc/sys/kernel/nmi_watchdog;"
#define BUSY "rawpmc -qa -d 60ms >/dev/null & sleep 0.03;"
#define NO_ASSEMBLER "PATH=..:$PATH"
/* All of these change how often the benchmark's code runs before it is counted. */
#define RUN_LENGTH "--unroll --loop --cold --init-code --warm-up --cycles --memory --code"

/* clang-format off */
static const struct effect effects[] = {
	{ "bench", "--asm", "pause", "", "pause", .stage = NO_ASSEMBLER, .fails = true },
	{ "bench", "--init", "pause", "", "pause", .stage = NO_ASSEMBLER, .fails = true },
	{ "bench", "--att", NULL, "--init pause", "att_syntax", .stage = NO_ASSEMBLER, .fails = true },
	{ "bench", "--code", "../growing", "", "6\\.50?\\b", RUN_LENGTH " --preset --metrics --metric --event --events --config" },
	{ "bench", "--init-code", "../init", "--event instructions", "7\\.00?\\b", RUN_LENGTH },
	{ "bench", "--unroll", "100", "--event instructions", "6\\.00?\\b", RUN_LENGTH },
	{ "bench", "--loop", "2", "--event instructions", "7\\.00?\\b", RUN_LENGTH },
	{ "bench", "--cold", NULL, "--event instructions", "6\\.00?\\b", RUN_LENGTH },
	{ "bench", "--warm-up", "100", "--event instructions", "10\\.50?\\b", RUN_LENGTH },
	{ "bench", "--repeat", "5", "", "median of 5 runs", "--quiet" },
	{ "bench", "--memory", "4", "--code ../far", "status 0" },
	{ "bench", "--timeout", "2s", "", .excuse = "bench_test has it; a run without it takes too long" },
	{ "bench", "--cycles", "0:2", "", "cycle\\b" },
	{ "bench", "--plot", "cycles.gp", "--cycles 0:2", "file cycles.gp" },
	{ "bench", "--config", "../config", "", "CONFIGURED" },
	{ "bench", "--cpus", "2", "", "CPU 2,", "--quiet" },

	{ COUNTING, "--cpus", "2", "", "CMD runs as [0-9]+ on 1 CPUs", "--pid --tid --cgroup" },
	{ COUNTING, "--cpu", "1,2", "", "request: cpus=1,2 " },
	{ COUNTING, "--all-cpus", NULL, "", "request: cpus=0,1,2 whole", "--cpus --cpu --pid --tid --task" },
	{ COUNTING, "--pid", "$SLEEPER", "", "attached" },
	{ COUNTING, "--tid", "$SLEEPER", "", "one-thread" },
	{ COUNTING, "--task", NULL, "--cpu 1,2", "request: [^ ]* tasks" },
	{ COUNTING, "--cgroup", "/", "", "cgroup=/" },
	{ COUNTING, "--enclave-opt-in", NULL, "", "opted in" },
	{ "stat record", "--markers", "papi", "", "preloaded" },
	{ "follow", "--cpus", "2", "", "!CPUs 0-2|3 CPUs", "--quiet --totals" },
	{ "mark", "--cpus", "0", "", "nothing is measuring", .stage = "kill $NEIGHBOUR; sleep 0.02;", .fails = true },
	{ "doctor", "--cpus", "2", "", "!CPUs? 0" },
	{ "doctor", "--cpu", "0", "", "CPUs? 0" },

	{ COUNTING " bench", "--event", "branches", "", "branches" },
	{ COUNTING " bench follow", "--preset", "branch", "", "miss-rate|mispredict" },
	{ COUNTING " bench follow", "--metrics", "branch", "", "miss-rate|mispredict" },
	{ COUNTING " bench follow", "--metric", "twice=2*branches", "", "twice|event=branches" },
	{ READING, "--preset", "branch", "", .yields = "--metrics --panels" },
	{ READING, "--metrics", "branch", "", .yields = "--preset --panels" },
	{ READING, "--metric", "twice=2*branches", "", .yields = "--panels" },
	{ "stat record", "--topdown=1:u", NULL, "", "event=topdown-" },
	{ "follow report", "--topdown=1", NULL, "", "topdown-retiring' was not counted", .fails = true },
	{ COUNTING, "--detailed", NULL, "", "event=L1-dcache-loads" },
	{ COUNTING " bench", "--events", "../table.json", "--event mine", "status 0" },
	{ "follow " READING, "--events", "../table.json", "--metrics ours", "status 0" },
	{ "list explain tables", "--events", "../table.json", "" },
	{ "list explain tables", "--cpu", "pentium-m", "" },
	{ "list", "--names", NULL, "" },
	{ "tables", "--to", "installed", "install ../tree", "file installed" },

	{ COUNTING, "--interval", "10ms", "", "interval=10000000 " },
	{ COUNTING, "--interval-print", "7", "", "interval=7000000 " },
	{ COUNTING, "--every", "300000:instructions", "", "period=300000 " },
	{ COUNTING, "--duration", "7s", "", "duration=7000000000 " },
	{ COUNTING, "--rows", "900", INTERVALS, "duration=9000000000 " },
	{ "follow", "--duration", "30ms", "", "the other goes on" },
	{ "follow", "--rows", "1", "", "the other goes on" },
	{ "stat record", "--stop-when", "'page-faults>987654'", INTERVALS " --event page-faults", "stop-above=987654 " },
	{ "stat record", "--repeat", "2", "", "CMD runs.*\nCMD runs" },
	{ "stat record", "--passes", NULL, TOO_MANY, "CMD runs.*\nCMD runs" },
	{ COUNTING, "--rotate", "2ms", TOO_MANY, "slice=2000000 " },
	{ COUNTING, "--seed", "77", "--rotate 2ms " TOO_MANY, "seed=77 " },
	{ "record top", "--ip", NULL, "--event branches " INTERVALS, "samples ", "--stacks --call-graph" },
	{ "record top", "--stacks", NULL, "", "depth=127 ", "--call-graph" },
	{ "record top", "--call-graph", "fp,9", "", "depth=9 " },
	{ "record top", "--freq", "2500", "", "interval=400000 |period=2500 " },
	{ "record top", "--count", "700000", "", "period=700000 " },
	{ "record", "--data", NULL, "", "precise samples need", .fails = true },
	{ "record", "--heap", NULL, "", "precise samples need", .fails = true },
	{ "record", "--last", "10s", "--interval 1ms", "slots=16384 ", "--ring" },
	{ "record", "--enclave", "../table.json", "--ip " INTERVALS, .excuse = "enclave_test has the enclave" },

	{ "follow", "--sum", NULL, "", "\\ball\\b", "--perf-csv" },
	{ "stat", "--sum", NULL, INTERVALS, "\\ball\\b", "--perf-csv --no-aggr --summary --no-csv-summary --per-thread --cgroup" },
	{ "stat record", "--per-thread", NULL, "", "per-thread" },
	{ "follow", "--per-thread", NULL, "", "not split by thread", .fails = true },
	{ "stat follow", "--totals", NULL, "", "^event,|\"event\":" },
	{ "stat", "--regions", NULL, "", "marked", "--pid --tid" },
	{ "stat follow bench", "--csv", NULL, "", "^[a-z_]+,[a-z_]+[-,]" },
	{ "stat follow bench doctor", "--json", NULL, "", "^\\{" },
	{ "stat follow", "--perf-csv", NULL, "", ",100\\.00,|,[0-9]+\\.[0-9]{2},,$" },
	{ "stat", "--no-aggr", NULL, "--perf-csv", "CPU2," },
	{ "stat", "--summary", NULL, "--perf-csv", "summary,", "--no-csv-summary" },
	{ "stat", "--no-csv-summary", NULL, "--perf-csv --summary", "!summary," },
	{ "stat follow record bench report", "--output", "written", "", "file written, not empty" },
	{ "export", "--listen", "127.0.0.1:9751", "", "9751|install libmicrohttpd", .fails = true },
	{ "export", "--textfile", "written.prom", "", "file written.prom, not empty" },
	{ "doctor", "--report", "written", "", "file written, not empty" },

	{ "report", "--rows", NULL, "" },
	{ "report", "--sum", NULL, "", .yields = "--perf-csv" },
	{ "report", "--per-thread", NULL, "--regions" },
	{ "report", "--totals", NULL, "" },
	{ "report", "--regions", NULL, "" },
	{ "report", "--hotspots", NULL, "" },
	{ "report", "--sort", "line", "--hotspots" },
	{ "report", "--sort", "address", "--hotspots" },
	{ "report", "--sort", "thread", "--hotspots" },
	{ "report", "--sort", "caller", "--hotspots" },
	{ "report", "--sort", "dso", "--hotspots", "!count_down|spin", "--sort" },
	{ "report", "--stdio", NULL, "", .yields = "--hotspots --sort" },
	{ "report", "--data", NULL, "", "no data addresses", .fails = true },
	{ "report", "--sharing", NULL, "", "no data addresses", .fails = true },
	{ "report", "--folded", NULL, "" },
	{ "report", "--perf-data", NULL, "", "PERFILE2", .stage = "HOME=.." },
	{ "report", "--pprof", NULL, "" },
	{ "report", "--perfetto", NULL, "" },
	{ "report", "--csv", NULL, "", .yields = "--totals" },
	{ "report", "--json", NULL, "" },
	{ "report", "--perf-csv", NULL, "" },
	{ READING, "--diff", "../after", "" },
	{ "report", "--fail-above", "'branches>1%'", "--diff ../after", "status 5" },
	{ "report", "--markdown", "gate.md", "--diff ../after --fail-above 'branches>1%'", "file gate.md, not empty" },
	{ "report", "--junit", "gate.xml", "--diff ../after --fail-above 'branches>1%'", "file gate.xml, not empty" },
	{ "report", "--baseline", NULL, "", "rawpmc_baseline" },
	{ "report", "--inline", NULL, "--hotspots --diff ../flat" },
	{ "report", "--no-inline", NULL, "--hotspots" },
	{ "report", "--symbols", "../config@0x1000", "--hotspots", "cannot read", .fails = true },
	{ "report", "--enclave", "../config", "--hotspots", "cannot read", .fails = true },
	{ "report", "--debuginfod", NULL, "--hotspots", .stage = NO_SERVER, .excuse = "symbols_test has a server" },
	{ "plot", "--debuginfod", NULL, FLAME, .stage = NO_SERVER, .excuse = "symbols_test has a server" },
	{ "plot", "--flame", NULL, "--output flame.svg", "status 0" },
	{ "plot", "--color", "ipc", FLAME },
	{ "plot", "--inline", NULL, FLAME, .excuse = "it is the default" },
	{ "plot", "--no-inline", NULL, FLAME },
	{ "plot", "--symbols", "../config@0x1000", FLAME, "cannot read", .fails = true },
	{ "plot", "--enclave", "../config", FLAME, "cannot read", .fails = true },
	{ "plot", "--output", "written.gp", "", "file written.gp, not empty" },
	{ "plot", "--panels", "branches", "" },
	{ "plot", "--title", "Mine", "" },
	{ "annotate", "--stdio", NULL, "", .excuse = "it is the default" },
	{ "annotate", "--csv", NULL, "" },
	{ "annotate", "--json", NULL, "" },
	{ "annotate", "--symbols", "../config@0x1000", "", "cannot read[^']*'../config", .fails = true },
	{ "annotate", "--enclave", "../config", "", "cannot read[^']*'../config", .fails = true },
	{ "annotate archive", "--debuginfod", NULL, "", .stage = NO_SERVER, .excuse = "symbols_test has a server" },
	{ "annotate archive", "--output", "written", "", "file written, not empty" },
	{ "annotate archive", "--quiet", NULL, "", "!^stderr: .", "--csv --json" },
	{ READING " annotate archive", "--input", "../after", "", "one argument too many", .fails = true },
	{ READING " annotate", "--from", "4ms", "" },
	{ READING " annotate", "--to", "6ms", "" },
	{ READING, "--cpus", "2", "" },
	{ READING, "--cpu", "1", "" },
	{ READING, "--interval", "2ms", "" },

	{ "roofline", "--cpus", "2", "", "CMD runs as [0-9]+ on 1 CPUs" },
	{ "roofline", "--markers", "papi", "--cpus 2", "preloaded" },
	{ "roofline", "--csv", NULL, "--cpus 2", "^region,seconds," },
	{ "roofline", "--json", NULL, "--cpus 2", "^\\{" },
	{ "roofline", "--output", "written.gp", "--cpus 2", "file written.gp, not empty" },
	{ "roofline", "--quiet", NULL, "--cpus 2", "!rawpmc: wrote" },
	{ "roofline", "--as-root", NULL, "--cpus 2", "CMD runs as 0 ", .stage = AS_BOB },
	{ "roofline", "--no-uncore", NULL, "--cpus 2", .excuse = "roofline_test has it, as not every CPU has an uncore" },
	{ "roofline", "--title", "Mine", "--cpus 2", .excuse = "roofline_test reads the picture" },

	{ COUNTING, "--ring", "131072", "", "slots=131072 " },
	{ COUNTING " bench", "--wait", NULL, "", "status [04]", .stage = BUSY },
	{ "follow mark", "--owner", "1", "", "status 1", .fails = true },
	{ "top", "--owner", "1", "", "status [12]", .fails = true },
	{ COUNTING " bench", "--keep-watchdog", NULL, "", "forbids pausing", .stage = WATCHDOG, .fails = true },
	{ COUNTING " bench", "--exclusive", NULL, "", "needs the whole machine", .stage = PERF, .fails = true },
	{ COUNTING " follow mark bench roofline", "--no-sudo", NULL, "", "!starting over", .stage = AS_ALICE_AT_TERMINAL, .fails = true },
	{ COUNTING, "--as-root", NULL, "", "CMD runs as 0 ", .stage = AS_BOB },
	{ "follow", "--as-root", NULL, "--output written", "of user 0", .stage = AS_BOB },
	{ "stat record top follow bench", "--quiet", NULL, "", "!^stderr: .", "--regions" },
	{ "export", "--quiet", NULL, "", .excuse = "its notes take a repeated option, and so a test of their own" },
	{ "report", "--quiet", NULL, "--rows", "!^stderr: ." },
	{ "plot", "--quiet", NULL, "--diff ../flat", "!^stderr: ." },
	{ "mark", "--quiet", NULL, "", "!starting over", .stage = AS_ALICE_AT_TERMINAL, .fails = true },
	{ "*", "--help", NULL, "", "^Usage: ", .fails = true },
};
/* clang-format on */

#endif
