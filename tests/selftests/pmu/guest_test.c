// SPDX-License-Identifier: GPL-2.0
/* rawpmc on a KVM host, beside a guest that uses its virtual PMU. */
#include <linux/kvm.h>

#include "harness.h"
#include "support/perf.h"

#define PAGE 4096
#define TURNS 1000000
#define GUEST_CPU 1
/* KVM counts some of the instructions that it emulates. */
#define SLACK 10

/* In real mode, on AMD's first legacy counter. It leaves its count in EAX. */
static const unsigned char program[] = {
	0x66, 0xb9, 0x00, 0x00, 0x01, 0xc0, /* mov $0xc0010000, %ecx */
	0x66, 0xb8, 0xc0, 0x00, 0x43, 0x00, /* mov $0x4300c0, %eax */
	0x66, 0x31, 0xd2, 0x0f, 0x30, /* xor %edx, %edx; wrmsr */
	0xf4, /* 1: hlt */
	0x66, 0x4b, 0x75, 0xfc, /* 2: dec %ebx; jnz 2b */
	0x66, 0xb9, 0x04, 0x00, 0x01, 0xc0, /* mov $0xc0010004, %ecx */
	0x0f, 0x32, 0xeb, 0xf1, /* rdmsr; jmp 1b */
};

FIXTURE(host)
{
	int vcpu;
	uint32_t count;
};

static void run_guest(int vcpu, uint32_t turns, struct kvm_regs *registers)
{
	must(!ioctl(vcpu, KVM_GET_REGS, registers));
	registers->rbx = turns;
	must(!ioctl(vcpu, KVM_SET_REGS, registers) && !ioctl(vcpu, KVM_RUN, 0));
	must(!ioctl(vcpu, KVM_GET_REGS, registers));
}

static int create_guest(int kvm)
{
	static unsigned char memory[PAGE] __attribute__((aligned(PAGE)));
	struct kvm_userspace_memory_region region = { .memory_size = PAGE,
						      .userspace_addr = (uintptr_t)memory };
	struct kvm_cpuid2 *cpuid = calloc(1, sizeof(*cpuid) + 256 * sizeof(*cpuid->entries));
	int vm = ioctl(kvm, KVM_CREATE_VM, 0), vcpu;
	struct kvm_regs registers = { .rflags = 2 };
	struct kvm_sregs segments;

	memcpy(memory, program, sizeof(program));
	cpuid->nent = 256;
	must(vm >= 0 && !ioctl(vm, KVM_SET_USER_MEMORY_REGION, &region));
	vcpu = ioctl(vm, KVM_CREATE_VCPU, 0);
	must(!ioctl(kvm, KVM_GET_SUPPORTED_CPUID, cpuid) && !ioctl(vcpu, KVM_SET_CPUID2, cpuid));
	must(!ioctl(vcpu, KVM_GET_SREGS, &segments));
	segments.cs.base = segments.cs.selector = 0;
	must(!ioctl(vcpu, KVM_SET_SREGS, &segments) && !ioctl(vcpu, KVM_SET_REGS, &registers));
	run_guest(vcpu, 0, &registers);
	return vcpu;
}

/* What the guest's own counter makes of a loop. The guest starts with the first. */
static uint32_t count_in_guest(FIXTURE_DATA(host) * self)
{
	uint32_t before = self->count;
	struct kvm_regs registers;

	move_to(GUEST_CPU);
	self->vcpu = self->vcpu ?: create_guest(open("/dev/kvm", O_RDWR | O_CLOEXEC));
	run_guest(self->vcpu, TURNS, &registers);
	self->count = registers.rax;
	return self->count - before;
}

FIXTURE_SETUP(host)
{
	if (access("/rawpmc/kvm", F_OK))
		SKIP(return, "it needs a CPU with +svm,+npt");
	machine_prepare();
	shell("for name in irqbypass ccp kvm kvm-amd; do insmod /rawpmc/kvm/$name.ko; done");
	ASSERT_EQ(0, access("/dev/kvm", F_OK));
	watchdog_set(true);
}

FIXTURE_TEARDOWN(host)
{
}

TEST_F(host, a_guest_on_another_cpu_keeps_its_counters_whichever_started_first)
{
	for (int guest_first = 0; guest_first < 2; guest_first++) {
		uint64_t before = rig_tally(counted_cpu(), RIG_INSTRUCTIONS, RIG_USER);
		struct request request;

		request_init(&request, USER_INSTRUCTIONS, MS);
		request_start(&request);
		EXPECT_NEAR(2 * TURNS, count_in_guest(self), SLACK);
		must(!shell("steps cpu:$CPU spin:%d", TURNS).status);
		EXPECT_NEAR(2 * TURNS, count_in_guest(self), SLACK);
		request_stop(&request);
		EXPECT_EQ(rig_tally(counted_cpu(), RIG_INSTRUCTIONS, RIG_USER) - before,
			  request.last.values[0]);
		EXPECT_EQ(0, request.last.record.tally.foreign);
		request_close(&request);
	}
}

TEST_F(host, the_cpu_of_a_running_guest_is_refused)
{
	struct request request;

	count_in_guest(self);
	request_init(&request, USER_INSTRUCTIONS, MS);
	request.cpu.cpu = GUEST_CPU;
	EXPECT_EQ(-EBUSY, request_try(&request));
	EXPECT_EQ(RAWPMC_REFUSED_RESERVED, request.config.refusal);
	EXPECT_EQ(GUEST_CPU, request.config.refused_cpu);
	EXPECT_EQ(getpid(), request.config.holder.pid);
	EXPECT_NEAR(2 * TURNS, count_in_guest(self), SLACK);
}

TEST_F(host, counting_only_the_host_or_its_guests_is_refused_with_the_reason)
{
	struct result run = shell("rawpmc -e instructions:H -- true");

	EXPECT_STATUS(run, 2);
	EXPECT_CONTAINS(run.err, "this is a KVM host");
	run = shell("rawpmc -e instructions:G -- true");
	EXPECT_STATUS(run, 2);
	EXPECT_CONTAINS(run.err, "cannot tell guests from the host");
}

/* Loading KVM anew comes last, as a guest of an earlier test may take a moment to go. */
TEST_F(host, the_mediated_pmu_and_a_measurement_exclude_each_other)
{
	struct request request;
	int kvm, vm;

	watchdog_set(false);
	if (shell("rmmod kvm_amd && insmod /rawpmc/kvm/kvm-amd.ko enable_mediated_pmu=1 && "
		  "grep Y /sys/module/kvm_amd/parameters/enable_mediated_pmu")
		    .status)
		SKIP(return, "this KVM has no mediated PMU");
	kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC);
	for (int exclusive = 0; exclusive < 2; exclusive++) {
		vm = ioctl(kvm, KVM_CREATE_VM, 0);
		must(!ioctl(vm, KVM_CREATE_IRQCHIP, 0));
		request_init(&request, USER_INSTRUCTIONS, MS);
		request.config.params.flags = exclusive ? RAWPMC_CONFIG_EXCLUSIVE : 0;
		request_start(&request);
		EXPECT_EQ(-1, ioctl(vm, KVM_CREATE_VCPU, 0));
		EXPECT_EQ(EBUSY, errno);
		request_close(&request);
		close(vm);
	}
	vm = ioctl(kvm, KVM_CREATE_VM, 0);
	must(!ioctl(vm, KVM_CREATE_IRQCHIP, 0) && ioctl(vm, KVM_CREATE_VCPU, 0) >= 0);
	EXPECT_CONTAINS(shell("rawpmc -c $CPU -d 1ms").err, "mediated PMU");
}

TEST_HARNESS_MAIN
