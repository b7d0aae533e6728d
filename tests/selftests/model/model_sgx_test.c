// SPDX-License-Identifier: GPL-2.0
/* The simulated SGX passes Linux's own selftest, and hides enclaves from the counters. */
#include <sys/wait.h>

#include "model.h"

#define ASCI BIT(60)
#define SELFTEST "/usr/libexec/sgx"
/* What "ecalls spin:10000000" retires inside the enclave. Building it takes far fewer. */
#define INSIDE 20000000

#define NEED_SGX() NEED(rig_cpu_is("sgx"), "enclaves")

static int run(const char *command)
{
	return WEXITSTATUS(system(command));
}

static uint64_t all(enum rig_tally what)
{
	return rig_tally(RIG_ALL_CPUS, what, RIG_BOTH);
}

/* The others need SGX2, which adds pages to a running enclave and changes them. */
TEST_F_TIMEOUT(model, linux_selftest_passes_its_sgx1_cases, 300)
{
	static const char *const cases[] = {
		"unclobbered_vdso", "unclobbered_vdso_oversubscribed",
		"clobbered_vdso",   "clobbered_vdso_and_user_function",
		"tcs_entry",	    "pte_permissions",
	};
	uint64_t evictions = all(RIG_EPC_EVICTIONS), loads = all(RIG_EPC_LOADS);

	NEED_SGX();
	if (chdir(SELFTEST))
		SKIP(return, "needs boot --with sgx");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char command[128];

		snprintf(command, sizeof(command),
			 "./test_sgx -t %s 2>&1 | grep -q 'pass:1 fail:0'", cases[i]);
		EXPECT_EQ(0, run(command)) TH_LOG("%s", cases[i]);
	}
	EXPECT_LT(evictions, all(RIG_EPC_EVICTIONS));
	EXPECT_LT(loads, all(RIG_EPC_LOADS));
}

TEST_F(model, only_an_opted_in_enclave_is_counted)
{
	NEED_SGX();
	for (int opt_in = 0; opt_in < 2; opt_in++) {
		uint64_t exits = tally(RIG_ENCLAVE_EXITS), all_work = user_tally(RIG_INSTRUCTIONS);

		wrmsr(STATUS_RESET, ASCI);
		for (int n = 0; n < 3; n++)
			wrmsr(FIXED_COUNTER + n, 0);
		wrmsr(FIXED_CONTROL, 0x222);
		wrmsr(GLOBAL_CONTROL, 0x700000001);
		start(0, INSTRUCTIONS | USR);
		ASSERT_EQ(0, run(opt_in ? "ecalls opt-in spin:10000000" : "ecalls spin:10000000"));
		wrmsr(GLOBAL_CONTROL, 0);

		EXPECT_LT(INSIDE, user_tally(RIG_INSTRUCTIONS) - all_work);
		EXPECT_EQ(opt_in, rdmsr(counter_msr(0)) / INSIDE);
		EXPECT_EQ(opt_in, rdmsr(FIXED_COUNTER) / INSIDE);
		EXPECT_LT(INSIDE, rdmsr(FIXED_COUNTER + 1));
		EXPECT_LT(INSIDE / 2, rdmsr(FIXED_COUNTER + 2));
		EXPECT_EQ(opt_in ? 0 : ASCI, rdmsr(GLOBAL_STATUS));
		EXPECT_LT(exits, tally(RIG_ENCLAVE_EXITS));
	}
}

TEST_F(model, only_a_debug_enclave_can_be_read)
{
	NEED_SGX();
	EXPECT_EQ(0, run("ecalls opt-in flags | grep -qx 'flags 1 1 1'"));
	EXPECT_EQ(0, run("ecalls production spin:10"));
	EXPECT_EQ(0, run("ecalls production flags 2>&1 | grep -q 'TCS.FLAGS: Input/output'"));
}

TEST_F(model, cpuid_is_illegal_in_an_enclave)
{
	NEED_SGX();
	EXPECT_EQ(0, run("ecalls illegal 2>&1 | grep -q 'exception 6$'"));
}

TEST_HARNESS_MAIN
