// SPDX-License-Identifier: GPL-2.0
/* With Linux's KVM running a guest, AMD's GuestOnly and HostOnly bits split the counts exactly. */
#include <linux/kvm.h>

#include "model.h"

#define PAGE 4096

/* In real mode: "1: nop; dec %ecx; jnz 1b; hlt". */
static const unsigned char loop[] = { 0x90, 0x66, 0x49, 0x75, 0xfb, 0xf4 };
#define GUEST_TURN 3

static int vcpu;
static struct kvm_run *run;

static int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

#define KVM(fd, request, argument) must(ioctl(fd, request, argument), #request)

/* The rig brings these to a guest whose CPU has SVM. KVM may need none of the first two. */
static int open_kvm(void)
{
	load_module("/rawpmc/kvm/irqbypass.ko");
	load_module("/rawpmc/kvm/ccp.ko");
	load_module("/rawpmc/kvm/kvm.ko");
	load_module("/rawpmc/kvm/kvm-amd.ko");
	return must(open("/dev/kvm", O_RDWR), "/dev/kvm");
}

static bool has_svm(void)
{
	unsigned int eax, ebx, ecx = 0, edx;

	__get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx);
	return pmu()->stride == 2 && (ecx & BIT(2));
}

static void create_guest(int kvm)
{
	static unsigned char memory[PAGE] __attribute__((aligned(PAGE)));
	struct kvm_userspace_memory_region region = {
		.memory_size = sizeof(memory),
		.userspace_addr = (uintptr_t)memory,
	};
	int vm = KVM(kvm, KVM_CREATE_VM, 0);
	struct kvm_sregs segments;

	memcpy(memory, loop, sizeof(loop));
	KVM(vm, KVM_SET_USER_MEMORY_REGION, &region);
	vcpu = KVM(vm, KVM_CREATE_VCPU, 0);
	run = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, vcpu, 0);
	if (run == MAP_FAILED)
		err(1, "mmap");
	KVM(vcpu, KVM_GET_SREGS, &segments);
	segments.cs.base = 0;
	segments.cs.selector = 0;
	KVM(vcpu, KVM_SET_SREGS, &segments);
}

/* What an event counts while the guest runs its loop. */
static uint64_t count_guest_turns(int event, uint32_t turns)
{
	struct kvm_regs registers = { .rcx = turns, .rflags = 2 };
	uint64_t before = perf_read(event);

	KVM(vcpu, KVM_SET_REGS, &registers);
	KVM(vcpu, KVM_RUN, 0);
	if (run->exit_reason != KVM_EXIT_HLT)
		errx(1, "the guest left for reason %u", run->exit_reason);
	return perf_read(event) - before;
}

static int open_instructions(bool host, bool guest)
{
	return perf_open((struct perf_event_attr){ .config = PERF_COUNT_HW_INSTRUCTIONS,
						   .exclude_host = !host,
						   .exclude_guest = !guest });
}

TEST_F(model, either_filter_stops_the_count_while_svm_is_off)
{
	NEED(pmu()->stride == 2, "GuestOnly bit");
	NEED(!(rdmsr(0xc0000080) & BIT(12)), "time with SVM off");
	for (uint64_t filter = 0; filter < 4; filter++) {
		start(0, INSTRUCTIONS | USR | filter << 40);
		EXPECT_EQ(filter == 1 || filter == 2 ? 0 : TURN * TURNS,
			  gain(rdmsr, counter_msr(0)));
	}
}

/* The loop is long enough for timer interrupts to make the guest exit. */
TEST_F(model, filters_follow_the_guest)
{
	const uint64_t turns = 1000 * TURNS, guest_work = GUEST_TURN * turns;
	int guest, host, both;
	uint64_t least;

	NEED(has_svm(), "SVM without +svm,+npt");
	create_guest(open_kvm());
	guest = open_instructions(false, true);
	host = open_instructions(true, false);
	both = open_instructions(true, true);

	least = count_guest_turns(guest, 1);
	EXPECT_GE(GUEST_TURN + 1, least);
	EXPECT_EQ(least + guest_work, count_guest_turns(guest, 1 + turns));
	EXPECT_LT(0, count_guest_turns(host, 1));
	EXPECT_GT(guest_work / 10, count_guest_turns(host, turns));
	EXPECT_LT(guest_work, count_guest_turns(both, turns));
}

TEST_HARNESS_MAIN
