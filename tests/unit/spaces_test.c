// SPDX-License-Identifier: GPL-2.0
/* What a data address is said to be: through the allocator hook's ring, the log, and DWARF. */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <link.h>
#include <sys/mman.h>

#include "profile/objects.h"
#include "symbols/binary.h"
#include "symbols/procfs.h"
#include "symbols/spaces.h"

#define PID 7
#define CHILD 8

FIXTURE(hook)
{
	struct heap_reader *reader;
	struct heap_ring *ring;
	struct spaces *spaces;
	uint64_t now;
	char told[256];
};

FIXTURE_SETUP(hook)
{
	int fd;

	ASSERT_EQ(0, heap_open(&self->reader));
	fd = open(strchr(heap_setting(self->reader), '=') + 1, O_RDWR);
	self->ring = mmap(NULL, sizeof(*self->ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	self->spaces = spaces_open(self->reader);
	/* Later than any read of the ring, so that each sample reads it again. */
	self->now = UINT64_MAX / 2;
}

FIXTURE_TEARDOWN(hook)
{
	spaces_close(self->spaces);
	heap_close(self->reader);
}

static void write_call(FIXTURE_DATA(hook) * self, uint64_t position, uint64_t address,
		       uint64_t size, uint64_t caller)
{
	struct heap_entry entry = { 0, self->now++, PID, address, size, { size ? caller : 0 } };

	entry.checksum = heap_checksum(&entry, position);
	self->ring->entries[position % HEAP_RING_ENTRIES] = entry;
}

#define ALLOCATE(address, size, caller) \
	write_call(self, self->ring->header.head++, address, size, caller)
#define FREE(address) ALLOCATE(address, 0, 0)
#define LOG(name, ...)                                                                            \
	spaces_log(self->spaces, &(struct rawpmc_mapping){ .time_ns = self->now++, __VA_ARGS__ }, \
		   name)
#define MAP(from, to, name) \
	LOG(name, .type = RAWPMC_MAPPING_DATA, .pid = PID, .start = from, .end = to)

static void note_told(void *told, enum mapping_kind kind, struct mapping *mapping)
{
	sprintf(told, "%s %x-%x %s", kind == MAPPING_BLOCK ? "block" : "mapping",
		(unsigned int)mapping->start, (unsigned int)mapping->end, mapping->name);
}

/* The last thing that the sink is told for a sample. */
static const char *sample(FIXTURE_DATA(hook) * self, uint32_t pid, uint64_t address)
{
	*self->told = '\0';
	spaces_sample(self->spaces, pid, address, self->now++,
		      &(struct mapping_sink){ note_told, self->told });
	return self->told;
}

TEST_F(hook, a_block_has_its_name_until_it_is_freed)
{
	MAP(0x1000, 0x9000, "[heap]");
	ALLOCATE(0x2000, 0x40, 0xa1);
	EXPECT_STREQ("block 2000-2040 a1", sample(self, PID, 0x203f));
	EXPECT_STREQ("", sample(self, PID, 0x2000));
	FREE(0x2000);
	EXPECT_STREQ("mapping 1000-9000 [heap]", sample(self, PID, 0x2000));
	ALLOCATE(0x2000, 0x40, 0xb2);
	EXPECT_STREQ("block 2000-2040 b2", sample(self, PID, 0x2000));
}

TEST_F(hook, a_child_keeps_the_blocks_of_its_fork_until_its_exec)
{
	ALLOCATE(0x2000, 0x40, 0xa1);
	ALLOCATE(0x3000, 0x40, 0xa1);
	LOG("", .type = RAWPMC_MAPPING_FORK, .pid = CHILD, .parent = PID);
	FREE(0x2000);
	EXPECT_STREQ("block 2000-2040 a1", sample(self, CHILD, 0x2000));
	EXPECT_STREQ("", sample(self, PID, 0x2000));
	LOG("", .type = RAWPMC_MAPPING_EXEC, .pid = CHILD);
	EXPECT_STREQ("", sample(self, CHILD, 0x3000));
}

TEST_F(hook, mappings_that_the_kernel_merges_stay_apart)
{
	MAP(0x5000, 0x9000, "");
	MAP(0x1000, 0x9000, "");
	EXPECT_STREQ("mapping 1000-5000 ", sample(self, PID, 0x1000));
	EXPECT_STREQ("mapping 5000-9000 ", sample(self, PID, 0x5000));
}

TEST_F(hook, an_unfinished_entry_holds_back_neither_the_later_ones_nor_itself)
{
	uint64_t slow = self->ring->header.head++;

	ALLOCATE(0x3000, 0x40, 0xb2);
	EXPECT_STREQ("block 3000-3040 b2", sample(self, PID, 0x3000));
	EXPECT_EQ(slow, self->ring->header.tail);
	FREE(0x3000);
	write_call(self, slow, 0x2000, 0x40, 0xa1);
	EXPECT_STREQ("block 2000-2040 a1", sample(self, PID, 0x2000));
	EXPECT_EQ(self->ring->header.head, self->ring->header.tail);
}

TEST_F(hook, an_entry_of_the_lap_before_is_not_taken_again)
{
	ALLOCATE(0x2000, 0x40, 0xa1);
	while (self->ring->header.head < HEAP_RING_ENTRIES)
		FREE(0x2000);
	EXPECT_STREQ("", sample(self, PID, 0x2000));
	self->ring->header.head++;
	EXPECT_STREQ("", sample(self, PID, 0x2000));
	write_call(self, HEAP_RING_ENTRIES, 0x2000, 0x40, 0xb2);
	EXPECT_STREQ("block 2000-2040 b2", sample(self, PID, 0x2000));
}

TEST_F(hook, once_the_hook_has_given_up_no_block_keeps_a_name)
{
	MAP(0x1000, 0x9000, "[heap]");
	ALLOCATE(0x2000, 0x40, 0xa1);
	sample(self, PID, 0x2000);
	self->ring->header.abandoned = true;
	EXPECT_STREQ("mapping 1000-9000 [heap]", sample(self, PID, 0x2000));
}

static struct {
	int id;
	struct {
		short x, y;
	} points[3];
	union {
		int whole;
		char bytes[4];
	} either;
	char grid[2][2];
} shapes[5];

static int find_bias(struct dl_phdr_info *info, size_t size, void *bias)
{
	*(uintptr_t *)bias = info->dlpi_addr;
	return 1;
}

static const char *name_of(const void *address, bool with_indexes)
{
	struct binary binary = { "/proc/self/exe", "", "" };
	g_autofree char *name = NULL;
	uintptr_t bias;

	dl_iterate_phdr(find_bias, &bias);
	if (!binary_open(&binary))
		name = variable_name(&binary, (uintptr_t)address - bias, with_indexes);
	binary_close(&binary);
	return g_intern_string(name ?: "");
}

TEST(a_global_is_named_down_to_its_member)
{
	EXPECT_STREQ("shapes[].id", name_of(&shapes[0], false));
	EXPECT_STREQ("shapes[].points[].y", name_of(&shapes[4].points[2].y, false));
	EXPECT_STREQ("shapes[4].points[2].y", name_of(&shapes[4].points[2].y, true));
	EXPECT_STREQ("shapes[1].either", name_of(&shapes[1].either.bytes[2], true));
	EXPECT_STREQ("shapes[1].grid[]", name_of(&shapes[1].grid[1][1], true));
	EXPECT_STREQ("", name_of(name_of, true));
}

static void add_own_code(void *addresses, struct mapping *mapping, uint32_t tid)
{
	struct rawpmc_code code = code_of_mapping(MAPPING_CODE, mapping);

	if (!mapping->is_data)
		address_map_add(addresses, &code);
}

TEST(a_block_is_named_anew_once_the_code_of_its_caller_is_known)
{
	g_autofree char *callers = g_strdup_printf("%jx", (uintmax_t)(uintptr_t)find_bias + 1);
	struct mapping block = { getpid(), 0x1000, 0x2000, .name = callers };
	const struct rawpmc_code code = code_of_mapping(MAPPING_BLOCK, &block);
	const struct rawpmc_access access = { .address = 0x1008 };
	struct address_map addresses = {};
	struct objects objects = {};
	struct data_object found[3];
	struct symbols *symbols;

	ASSERT_EQ(0, symbols_open(&symbols, &addresses, NULL, 0));
	address_map_add(&addresses, &code);
	found[0] = objects_find(&objects, symbols, &addresses, block.pid, &access);
	read_maps(block.pid, add_own_code, &addresses);
	found[1] = objects_find(&objects, symbols, &addresses, block.pid, &access);
	found[2] = objects_find(&objects, symbols, &addresses, block.pid, &access);
	EXPECT_STREQ("[unknown]", found[0].name);
	EXPECT_TRUE(g_str_has_prefix(found[1].name, "find_bias (spaces_test.c:"));
	EXPECT_EQ(found[1].name, found[2].name);
	objects_free(&objects);
	symbols_close(symbols);
	address_map_free(&addresses);
}

TEST_HARNESS_MAIN
