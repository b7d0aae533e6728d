// SPDX-License-Identifier: GPL-2.0
/* Every option of every command. Parsing and --help follow this, and completion follows --help. */
#include "bench/bench.h"
#include "options/table.h"

#define COUNTING "stat record top export"
#define WHOLE_RUNS "stat record"
#define PRINTING "stat follow report"
#define READING "report plot"
#define DERIVING COUNTING " bench follow " READING
#define QUERYING "list explain tables"
#define USING_MODULE COUNTING " follow mark bench"
#define ALL "*"

#define AT(field) offsetof(struct options, field)
#define FLAG(field) .take = take_flag, AT(field)
#define BIT(field, bit) .take = take_bit, AT(field), bit
#define TEXT(field) .take = take_text, AT(field)
#define LIST(field) .take = take_list, AT(field), .flags = OPTION_REPEATS
#define COUNT(field, min, max) .take = take_count, AT(field), min, max
#define TIME(field) .take = take_time, AT(field), RAWPMC_MIN_INTERVAL_NS
#define CPUS .take = take_cpus, .flags = OPTION_REPEATS
#define FORMAT(which) .take = take_choice, AT(format), .pointer = &(which)
#define VIEW(which) .take = take_choice, AT(view), which

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

const struct option_row option_rows[] = {
	/* What to benchmark */
	{ "bench", 0, "asm", "ASM", "the snippet, with ';' between instructions",
	  TEXT(bench.source) },
	{ "bench", 0, "code", "FILE", "the snippet as bytes of machine code", TEXT(bench.code) },
	{ "bench", 0, "init", "ASM", "code that comes before each run, and is not counted",
	  TEXT(bench.init) },
	{ "bench", 0, "init-code", "FILE", "the same as bytes", TEXT(bench.init_code) },
	{ "bench", 0, "att", NULL, "AT&T's syntax, not Intel's", FLAG(bench.att) },
	{ "bench", 0, "unroll", "N", "copies of the snippet in a run (1000)",
	  COUNT(bench.unroll, 1, MAX_UNROLLED_SIZE) },
	{ "bench", 0, "loop", "N", "loop N times round the copies, counting in " LOOP_REGISTER,
	  COUNT(bench.loops, 1, UINT32_MAX) },
	{ "bench", 0, "cold", NULL, "count the first execution after --init; --unroll is then 1",
	  FLAG(bench.cold) },
	{ "bench", 0, "warm-up", "N", "runs that are not counted (3)", TEXT(bench.warm_ups) },
	{ "bench", 'r', "repeat", "N", "runs of which to take the median (11)",
	  COUNT(bench.repeats, 1, MAX_REPEATS) },
	{ "bench", 0, "memory", "MIB", "the size of the main scratch area (1)",
	  COUNT(bench.memory_mib, 1, 2048) },
	{ "bench", 0, "timeout", "TIME", "give up on a run that takes longer (1s)", take_time,
	  AT(bench.timeout_ns), NS_PER_MS },
	{ "bench", 0, "cycles", "FROM:TO",
	  "the counts so far at each of these cycles of one execution", TEXT(bench.cycles) },
	{ "bench", 0, "plot", "PICTURE", "with --cycles: also draw them, as .svg, .png or .gp",
	  TEXT(bench.plot) },

	/* Where to count */
	{ "bench", 'c', "cpus", "CPU", "run on this CPU", CPUS },
	{ COUNTING, 'c', "cpus", "CPUS", "these CPUs (2, 0-3,8 or all); CMD is pinned to them",
	  CPUS },
	{ "follow mark doctor", 'c', "cpus", "CPUS", "these CPUs: 2, 0-3,8 or all", CPUS },
	{ COUNTING " doctor", 'C', "cpu", "CPUS", "as in perf: the same, without pinning", CPUS },
	{ COUNTING, 'a', "all-cpus", NULL, "as in perf: all CPUs, unless -C names some",
	  FLAG(all_cpus) },
	{ COUNTING, 'p', "pid", "PID", "count only this process, its threads and children",
	  take_pid, AT(pid), 1, INT32_MAX, .flags = OPTION_REPEATS },
	{ COUNTING, 0, "task", NULL, "count only CMD, its threads and children", FLAG(task) },
	{ COUNTING, 't', "tid", "TID", "count only this thread", take_pid, AT(pid), 1, INT32_MAX,
	  .flags = OPTION_REPEATS },
	{ COUNTING, 'G', "cgroup", "CGROUPS", "count only these cgroups, each with its descendants",
	  LIST(request.cgroups) },
	{ COUNTING, 0, "enclave-opt-in", NULL, "count inside the process's SGX debug enclaves too",
	  FLAG(enclave_opt_in) },

	/* What to count */
	{ COUNTING " bench", 'e', "event", "EVENTS",
	  "0x0f2e, r0f2e, cpu/event=0x2e/ or names, with :u or :k", LIST(request.plan.events) },
	{ "bench", 0, "config", "FILE", "also the events in this nanoBench configuration",
	  TEXT(bench.config) },
	{ DERIVING, 'M', "preset", "PRESET",
	  "ipc, cache, branch, tlb, topdown, flops, frequency, energy...",
	  LIST(request.plan.metrics) },
	{ DERIVING, 0, "metrics", "NAMES", "-M also takes what 'rawpmc list metric' shows",
	  LIST(request.plan.metrics) },
	{ DERIVING, 0, "metric", "NAME=FORMULA",
	  "define one: 'mpki=1000*cache-misses/instructions'", take_definition,
	  AT(request.plan.definitions), .flags = OPTION_REPEATS },
	{ WHOLE_RUNS " follow report", 0, "topdown", "[=LEVEL]",
	  "find the bottleneck; this may run CMD many times", take_topdown },
	{ COUNTING, 0, "detailed", NULL,
	  "add perf's cache events, and multiplex; repeat it for more", take_increment,
	  AT(request.plan.detail) },
	{ QUERYING, 0, "cpu", "MODEL",
	  "another CPU: pentium-m, skylake, zen4, GenuineIntel-6-BD...", TEXT(model) },
	{ DERIVING " " QUERYING, 0, "events", "PATH",
	  "event tables: Linux's source, Intel's perfmon, or one file", TEXT(request.plan.tables) },
	{ "list", 0, "names", NULL, "print only the names of events that can be counted",
	  FLAG(names) },
	{ "tables", 0, "to", "PATH", "install in this directory, not /var/lib/rawpmc",
	  TEXT(output) },

	/* When */
	{ COUNTING, 'i', "interval", "TIME", "a row every TIME, from 4us",
	  TIME(request.params.interval_ns), .label = "the interval" },
	{ COUNTING, 'I', "interval-print", "MS", "as in perf: a row every MS milliseconds",
	  take_milliseconds, AT(request.params.interval_ns), 1, RAWPMC_MAX_TIME_NS / NS_PER_MS },
	{ COUNTING, 0, "every", "N:EVENT", "a row every N events", take_every },
	{ COUNTING " follow", 'd', "duration", "TIME", "stop after TIME",
	  TIME(request.params.duration_ns), .label = "the duration" },
	{ COUNTING " follow", 'n', "rows", "N", "stop after N intervals",
	  COUNT(request.max_rows, 1, UINT64_MAX) },
	{ WHOLE_RUNS, 0, "stop-when", "'EVENT>N'", "stop after the first interval above N",
	  take_stop_when },
	{ WHOLE_RUNS, 'r', "repeat", "N", "run CMD N times", COUNT(nr_repeats, 1, 100000) },
	{ WHOLE_RUNS, 0, "passes", NULL, "run CMD once for each set of events that fits",
	  take_passes },
	{ COUNTING, 0, "rotate", "TIME|N:EVENT", "multiplex the sets of events, and estimate",
	  take_rotate, AT(request.params.slice_ns), RAWPMC_MIN_SLICE_NS },
	{ COUNTING, 0, "seed", "N", "make the order and lengths of the slices repeatable",
	  TEXT(seed) },
	{ "record", 0, "ip", NULL, "keep what was interrupted, for 'report --hotspots'",
	  BIT(request.params.flags, RAWPMC_CONFIG_IP) },
	{ "record", 'g', "stacks", NULL,
	  "--ip with call stacks, by frame pointer; by default -i 1ms", take_call_graph },
	{ "record", 0, "call-graph", "MODE", "fp[,DEPTH] as -g, or dwarf[,BYTES] for any program",
	  take_call_graph },
	{ "record", 0, "last", "TIME", "keep only the end; SIGUSR1 writes it and goes on",
	  TIME(request.last_ns) },

	/* What to show */
	{ "report", 0, "rows", NULL, "the rows, as the live run's table", VIEW(VIEW_ROWS) },
	{ PRINTING, 0, "sum", NULL, "one row for each interval, with the CPUs added up",
	  VIEW(VIEW_SUM) },
	{ PRINTING " record", 0, "per-thread", NULL, "totals, rows and regions for each thread",
	  BIT(request.params.flags, RAWPMC_CONFIG_PER_THREAD) },
	{ PRINTING, 0, "totals", NULL, "only the totals, as CSV, or with --json",
	  VIEW(VIEW_TOTALS) },
	{ "stat report", 0, "regions", NULL, "the calls of each marked region",
	  VIEW(VIEW_REGIONS) },
	{ "report", 0, "hotspots", NULL, "the functions that 'record --ip' or -g sampled most",
	  VIEW(VIEW_HOTSPOTS) },
	{ "report", 0, "sort", "KEYS",
	  "split those by line, address, thread or caller, or join by file", take_sort,
	  .flags = OPTION_REPEATS },
	{ "report", 0, "folded", NULL, "the call stacks, for flame graph tools",
	  VIEW(VIEW_FOLDED) },
	{ "report", 0, "pprof", NULL, "the call stacks, for pprof", VIEW(VIEW_PPROF) },
	{ "plot", 0, "flame", NULL, "a flame graph of the call stacks, as SVG", VIEW(VIEW_FLAME) },
	{ "plot", 0, "color", "METRIC", "colour the flame graph by a metric, such as ipc",
	  TEXT(color) },
	{ READING, 0, "inline", NULL, "show inlined functions, also without call stacks",
	  take_choice, AT(inlining), INLINE_ALWAYS },
	{ READING, 0, "no-inline", NULL, "count them with the function that holds them",
	  take_choice, AT(inlining), INLINE_NEVER },
	{ READING, 0, "symbols", "FILE@ADDRESS", "an ELF file that a custom loader put there",
	  take_placement, .flags = OPTION_REPEATS },
	{ READING, 0, "debuginfod", NULL, "ask the servers in DEBUGINFOD_URLS for missing files",
	  FLAG(debuginfod) },
	{ "record " READING, 0, "enclave", "FILE", "an SGX enclave's ELF file, if it is not found",
	  take_enclave, .flags = OPTION_REPEATS },
	{ "report", 0, "diff", "OTHER",
	  "the change from FILE to OTHER, also --regions or --hotspots", TEXT(other) },
	{ "report", 0, "fail-above", "'EVENT>N%'",
	  "with --diff: exit with 5 if it grew by more, or a run is unsound", LIST(fail_above) },
	{ "report", 0, "perfetto", NULL, "a trace for Perfetto", VIEW(VIEW_PERFETTO) },
	{ PRINTING " bench", 0, "csv", NULL, "print CSV", FORMAT(csv_format) },
	{ PRINTING " bench doctor", 0, "json", NULL, "print JSON", FORMAT(json_format) },
	{ PRINTING, 0, "perf-csv", NULL, "print the columns of 'perf stat -x, -I'",
	  FORMAT(perf_csv_format) },
	{ "stat", 'A', "no-aggr", NULL, "as in perf: with -x, a line for each CPU",
	  FLAG(perf_format.per_cpu) },
	{ "stat", 0, "summary", NULL, "as in perf: with -x, end with the totals",
	  FLAG(perf_format.summary) },
	{ "stat", 0, "no-csv-summary", NULL, "as in perf: those lines do not start with 'summary'",
	  FLAG(perf_format.bare_summary) },
	{ PRINTING " record bench", 'o', "output", "FILE", "write to FILE", TEXT(output) },
	{ "plot", 'o', "output", "PICTURE",
	  "a name that ends in .svg or .png, or in .gp for the script", TEXT(output) },
	{ "plot", 0, "panels", "NAMES", "draw only these events and metrics, in this order",
	  LIST(panels) },
	{ "plot", 0, "diff", "OTHER", "lay the recording OTHER over FILE", TEXT(other) },
	{ "plot", 0, "title", "TEXT", "in place of the recorded command", TEXT(title) },
	{ "export", 0, "listen", "ADDRESS:PORT", "serve there, not on 127.0.0.1:9742; or just PORT",
	  TEXT(listen) },
	{ "export", 0, "textfile", "FILE", "keep the series in FILE, for node_exporter",
	  TEXT(output) },
	{ "doctor", 0, "report", "FILE", "also write the findings to FILE, for a bug report",
	  TEXT(report) },

	/* Which part of a recording */
	{ READING, 0, "from", "WHEN",
	  "start at a time since the start (1.5s), at a mark, or at its Nth: N:NAME", take_bound,
	  AT(window.from) },
	{ READING, 0, "to", "WHEN", "end there; a name that starts with a digit is mark:NAME",
	  take_bound, AT(window.to) },
	{ READING, 'c', "cpus", "CPUS", "only these CPUs: 2, 0-3,8", LIST(window.cpus) },
	{ READING, 'C', "cpu", "CPUS", "as in perf: the same", LIST(window.cpus) },
	{ READING, 'i', "interval", "TIME", "join rows into this coarser interval",
	  TIME(window.interval_ns) },

	/* Manners */
	{ COUNTING, 0, "ring", "N", "keep at least N records for each CPU",
	  COUNT(nr_slots, 1, 1U << 31) },
	{ COUNTING " bench", 0, "wait", NULL,
	  "wait for a measurement that has the CPUs or the process", FLAG(wait) },
	{ "follow top mark", 0, "owner", "PID", "join the measurement that this process runs",
	  COUNT(request.owner, 1, INT32_MAX) },
	{ COUNTING " bench", 0, "keep-watchdog", NULL, "fail rather than pause the NMI watchdog",
	  FLAG(keep_watchdog) },
	{ USING_MODULE, 0, "no-sudo", NULL, "fail rather than start over with sudo",
	  FLAG(no_sudo) },
	{ COUNTING " follow", 0, "as-root", NULL, "under sudo, run CMD and own files as root",
	  FLAG(as_root) },
	{ USING_MODULE, 0, "restarted", "PID:UMASK", NULL, TEXT(restarted) },
	{ USING_MODULE " " READING, 'q', "quiet", NULL,
	  "print no notes and no summary; warnings stay", FLAG(quiet) },
	{ ALL, 'h', "help", NULL, "print this", FLAG(help) },
};

const size_t nr_option_rows = ARRAY_SIZE(option_rows);
