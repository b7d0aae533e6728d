// SPDX-License-Identifier: GPL-2.0
/* "rawpmc export" over HTTP, on the loopback of a guest of "boot --with prometheus". */
#include <arpa/inet.h>
#include <jansson.h>

#include "support/page.h"

#define PORT 9742
#define GET "wget -qO- http://127.0.0.1:9742/metrics"
#define TURNS 5000000

#define NEED_PROMETHEUS()                                                  \
	do {                                                               \
		if (!rig_present() || shell("command -v promtool").status) \
			SKIP(return, "it needs --with prometheus");        \
		must(!shell("ifconfig lo up").status);                     \
	} while (0)

static struct job start_exporter(const char *options)
{
	struct job job =
		job_start("exec rawpmc export -c $CPU -e instructions:u -i 100ms %s", options);

	must(!shell("for try in $(seq 100); do " GET " && exit; sleep 0.1; done; false").status);
	return job;
}

/* A loop that waits on the counted CPU. */
static struct job prepare_loop(void)
{
	struct job work = job_start("exec steps cpu:$CPU stop spin:%d stop", TURNS);

	job_wait_stopped(work);
	return work;
}

/* Returns the emulator's own count of it. */
static uint64_t run_loop(struct job work)
{
	uint64_t before = rig_tally(counted_cpu(), RIG_INSTRUCTIONS, RIG_USER);

	kill(work.pid, SIGCONT);
	job_wait_stopped(work);
	job_signal(work, SIGKILL);
	return rig_tally(counted_cpu(), RIG_INSTRUCTIONS, RIG_USER) - before;
}

TEST_F(workspace, it_serves_on_loopback_what_promtool_accepts)
{
	struct result run;
	struct job job;

	NEED_PROMETHEUS();
	job = start_exporter("-M ipc -e 'cpu/r00c4,name=a\"b\\c/'");
	EXPECT_CONTAINS(shell("netstat -ltn").out, " 127.0.0.1:9742 ");
	sleep(1);
	run = shell(GET " | tee page | promtool check metrics && cat page");
	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out, "metric=\"ipc\"} ");
	EXPECT_CONTAINS(run.out, "event=\"a\\\"b\\\\c\"} ");
	EXPECT_CONTAINS(shell("wget -O- http://127.0.0.1:9742/other").err, "404");

	run = shell("rawpmc export -c 0 --listen ' 127.0.0.1 : 9742 '");
	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "already in use");
	run = job_signal(job, SIGTERM);
	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.err, "serving http://127.0.0.1:9742/metrics");
}

TEST_F(workspace, stalled_scrapers_cost_no_counts)
{
	struct sockaddr_in address = { AF_INET, htons(PORT), { htonl(INADDR_LOOPBACK) } };
	static const char request[] = "GET /metrics HTTP/1.1\r\nHost: guest\r\n\r\n";
	struct job work, job;
	uint64_t truth;
	char *page;

	NEED_PROMETHEUS();
	work = prepare_loop();
	job = start_exporter("");
	/* Some stop in the middle of their request, and the others never read the answer. */
	for (int i = 0; i < 8; i++) {
		int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

		ASSERT_EQ(0, connect(client, (struct sockaddr *)&address, sizeof(address)));
		ASSERT_GT(write(client, request, i % 2 ? 10 : strlen(request)), 0);
	}
	truth = run_loop(work);
	usleep(300000);
	page = shell(GET).out;
	EXPECT_GT(truth, 2 * TURNS);
	EXPECT_EQ(truth, (uint64_t)sample(page, INSTRUCTIONS));
	EXPECT_EQ(0, (int)sample(page, "rawpmc_flagged_rows_total{cpu=\"%d\",flag=\"merged\"} "));
	EXPECT_EQ(0, job_signal(job, SIGTERM).status);
}

/* The value of a query with one result, or -1. */
static double evaluate(const char *text)
{
	struct result answer =
		shell("wget -qO- --post-data 'query=%s' http://127.0.0.1:9090/api/v1/query", text);
	const char *value = "-1";
	double time;

	json_unpack(json_loads(answer.out, 0, NULL), "{s:{s:[{s:[Fs]}]}}", "data", "result",
		    "value", &time, &value);
	return atof(value);
}

TEST_F_TIMEOUT(workspace, increase_in_prometheus_matches_a_known_loop, 300)
{
	struct job work, job, prometheus;
	double increase;
	uint64_t truth;

	NEED_PROMETHEUS();
	work = prepare_loop();
	job = start_exporter("");
	prometheus = job_start(
		"echo '{scrape_configs: [{job_name: rawpmc, scrape_interval: 100ms, static_configs: [{targets: [\"127.0.0.1:9742\"]}]}]}' >config;"
		"exec prometheus --config.file config --storage.tsdb.path data --web.listen-address 127.0.0.1:9090");
	for (int tries = 0; evaluate("count_over_time(rawpmc_events_total[5s])") < 45; tries++) {
		ASSERT_LT(tries, 30) TH_LOG("%s", job_signal(prometheus, SIGKILL).err);
		sleep(2);
	}
	truth = run_loop(work);
	sleep(1);

	increase = evaluate("increase(rawpmc_events_total[5s])");
	TH_LOG("the loop has %llu instructions, and increase() gives %.0f", (__u64)truth, increase);
	/* increase() stretches the 4.9 s between its first and last samples to the whole 5 s. */
	EXPECT_NEAR(truth, increase, truth / 40);
	EXPECT_EQ(truth, (uint64_t)evaluate("rawpmc_events_total"));
	job_signal(prometheus, SIGKILL);
	EXPECT_EQ(0, job_signal(job, SIGTERM).status);
}

TEST_HARNESS_MAIN
