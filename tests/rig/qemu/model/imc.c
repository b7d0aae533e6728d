// SPDX-License-Identifier: GPL-2.0
/* Intel's integrated memory controllers, and the discovery tables that list the newest. */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/address-spaces.h"

#include "uncore.h"

#define COUNTER_MASK MAKE_64BIT_MASK(0, 48)
#define SELECT_RESET BIT(17)
#define FIRST_CHANNEL 0x22800
#define CHANNEL_STRIDE 0x4000
#define CHANNELS_EACH 2

#define DISCOVERY_STRIDE 4 /* in words of 8 bytes */
#define DISCOVERY_MMIO (1ull << 62)
#define DISCOVERY_TYPE_IMC 6

struct layout {
	uint16_t control, selects, counts;
	uint32_t freeze, reset_selects, reset_counts;
	uint32_t enable; /* 0 if any event enables the counter */
	/* CAS_COUNT. Granite Rapids has the next code for its second sub-channel. */
	uint8_t code, reads, writes, sub_channels;
	uint8_t channels;
};

static const struct layout layouts[] = {
	[UNCORE_SKYLAKE_SP] = { 0xf4, 0xd8, 0xa0, BIT(8), BIT(0), BIT(1), BIT(22), 0x04, 0x03, 0x0c,
				1, 6 },
	[UNCORE_ICE_LAKE_SP] = { 0, 0x40, 0x08, BIT(8), BIT(0), BIT(1), BIT(22), 0x04, 0x0f, 0x30,
				 1, 8 },
	[UNCORE_SAPPHIRE] = { 0, 0x40, 0x08, BIT(0), BIT(8), BIT(9), 0, 0x05, 0xcf, 0xf0, 1, 6 },
	[UNCORE_GRANITE] = { 0, 0x20, 0x40, BIT(0), BIT(8), BIT(9), 0, 0x05, 0xcf, 0xf0, 2, 6 },
};

static enum rig_uncore_kind kind;

static uint64_t cas_count(struct rig_cpu *socket, unsigned int channel, uint64_t select)
{
	const struct layout *layout = &layouts[kind];
	unsigned int sub_channel = (uint8_t)select - layout->code, umask = extract64(select, 8, 8);
	unsigned int own = channel + sub_channel * layout->channels;
	unsigned int all = layout->channels * layout->sub_channels;
	uint64_t count = 0;

	if (sub_channel >= layout->sub_channels || (select & layout->enable) != layout->enable)
		return 0;
	if ((umask & layout->reads) == layout->reads)
		count += rig_memory_lines(socket, READS, own, all);
	if ((umask & layout->writes) == layout->writes)
		count += rig_memory_lines(socket, WRITES, own, all);
	return count;
}

static void sync_channel(struct rig_cpu *socket, unsigned int channel, bool pass_over)
{
	struct rig_uncore *uncore = &socket->state.uncore;

	for (struct rig_box_counter *counter = uncore->channel[channel];
	     counter < uncore->channel[channel] + BOX_COUNTERS; counter++)
		rig_box_counter_sync(counter, cas_count(socket, channel, counter->select),
				     pass_over || uncore->frozen[channel]);
}

uint32_t rig_channel_read(struct rig_cpu *socket, unsigned int channel, unsigned int offset)
{
	struct rig_box_counter *counters = socket->state.uncore.channel[channel];
	const struct layout *layout = &layouts[kind];
	unsigned int count = offset - layout->counts, select = offset - layout->selects;

	sync_channel(socket, channel, false);
	if (count < 8 * BOX_COUNTERS)
		return (counters[count / 8].value & COUNTER_MASK) >> 8 * (count % 8);
	if (select < 4 * BOX_COUNTERS)
		return counters[select / 4].select;
	return offset == layout->control && socket->state.uncore.frozen[channel] ? layout->freeze :
										   0;
}

void rig_channel_write(struct rig_cpu *socket, unsigned int channel, unsigned int offset,
		       uint32_t value)
{
	struct rig_box_counter *counters = socket->state.uncore.channel[channel];
	const struct layout *layout = &layouts[kind];
	unsigned int count = offset - layout->counts, select = offset - layout->selects;

	sync_channel(socket, channel, false);
	if (count < 8 * BOX_COUNTERS) {
		counters[count / 8].value =
			deposit64(counters[count / 8].value, 8 * (count % 8), 32, value);
	} else if (select < 4 * BOX_COUNTERS) {
		counters[select / 4].select = value & ~SELECT_RESET;
		if (value & SELECT_RESET)
			counters[select / 4].value = 0;
		if (value)
			rig_memory_watch();
	} else if (offset == layout->control) {
		socket->state.uncore.frozen[channel] = value & layout->freeze;
		for (int n = 0; n < BOX_COUNTERS; n++) {
			counters[n].select = value & layout->reset_selects ? 0 : counters[n].select;
			counters[n].value = value & layout->reset_counts ? 0 : counters[n].value;
		}
	}
	sync_channel(socket, channel, true);
}

static uint64_t free_running(struct rig_cpu *socket, enum rig_direction direction,
			     unsigned int controller, unsigned int controllers)
{
	rig_memory_watch();
	return rig_memory_lines(socket, direction, controller, controllers);
}

/* From Tiger Lake on, each of two controllers has 64-bit counts of requests, reads and writes. */
static uint32_t read_wide(struct rig_cpu *socket, unsigned int controller, unsigned int offset)
{
	unsigned int word = (offset & ~7) - (kind == UNCORE_TIGER_LAKE_U ? 0x5000 : 0xd800);
	uint64_t count = 0;

	if (word == 0x40 || word == 0x58)
		count += free_running(socket, READS, controller, 2);
	if (word == 0x40 || word == 0xa0)
		count += free_running(socket, WRITES, controller, 2);
	return count >> 8 * (offset % 8);
}

static uint32_t read_mchbar(hwaddr address)
{
	if (kind != UNCORE_SANDY_BRIDGE)
		return read_wide(rig_socket(0), address >> 16, (uint16_t)address);
	if (address == 0x5050 || address == 0x5054)
		return free_running(rig_socket(0), address == 0x5050 ? READS : WRITES, 0, 1);
	return 0;
}

/* Returns the channel that @address is in, and leaves the offset there; or -1. */
static int decode_channel(hwaddr *address)
{
	unsigned int controller = *address % CONTROLLERS_SIZE / CONTROLLER_STRIDE - 1;
	unsigned int offset = *address % CONTROLLER_STRIDE - FIRST_CHANNEL;

	if (controller >= layouts[kind].channels / CHANNELS_EACH ||
	    offset >= CHANNELS_EACH * CHANNEL_STRIDE)
		return -1;
	*address = offset % CHANNEL_STRIDE;
	return controller * CHANNELS_EACH + offset / CHANNEL_STRIDE;
}

static uint32_t read_controllers(hwaddr address)
{
	unsigned int controller = address % CONTROLLERS_SIZE / CONTROLLER_STRIDE - 1;
	struct rig_cpu *socket = rig_socket(address / CONTROLLERS_SIZE);
	unsigned int word = address % CONTROLLER_STRIDE & ~7;
	int channel = decode_channel(&address);

	if (socket && channel >= 0)
		return rig_channel_read(socket, channel, address);
	if (!socket || kind != UNCORE_ICE_LAKE_SP || controller >= CONTROLLERS ||
	    (word != 0x2290 && word != 0x2298))
		return UINT32_MAX;
	return (free_running(socket, word == 0x2290 ? READS : WRITES, controller, CONTROLLERS) &
		COUNTER_MASK) >>
	       8 * (address % 8);
}

static void write_controllers(void *unused, hwaddr address, uint64_t value, unsigned int size)
{
	struct rig_cpu *socket = rig_socket(address / CONTROLLERS_SIZE);
	int channel = decode_channel(&address);

	if (socket && channel >= 0)
		rig_channel_write(socket, channel, address, value);
}

/* The global entry comes first. An empty one lies before those of the channels. */
static uint32_t read_discovery(hwaddr address)
{
	const struct layout *layout = &layouts[kind];
	unsigned int entry = address % DISCOVERY_SIZE / (8 * DISCOVERY_STRIDE), channel = entry - 2;
	uint64_t words[DISCOVERY_STRIDE] = {};

	if (!entry) {
		words[0] = DISCOVERY_STRIDE << 8 | (layout->channels + 1) << 16;
		words[1] = 0x2ff0;
	} else if (channel < layout->channels) {
		words[0] = BOX_COUNTERS | layout->selects << 8 | 48 << 16 | layout->counts << 24 |
			   DISCOVERY_MMIO;
		words[1] = CONTROLLERS_BASE + address / DISCOVERY_SIZE * CONTROLLERS_SIZE +
			   (channel / CHANNELS_EACH + 1) * CONTROLLER_STRIDE + FIRST_CHANNEL +
			   channel % CHANNELS_EACH * CHANNEL_STRIDE;
		words[2] = DISCOVERY_TYPE_IMC | channel << 16;
	}
	return words[address / 8 % DISCOVERY_STRIDE] >> 8 * (address % 8);
}

static uint64_t read_any(void *function, hwaddr address, unsigned int size)
{
	return ((uint32_t(*)(hwaddr))function)(address);
}

static void drop_write(void *unused, hwaddr address, uint64_t value, unsigned int size)
{
}

static void map(const char *name, hwaddr base, uint64_t size, uint32_t (*read)(hwaddr),
		void (*write)(void *, hwaddr, uint64_t, unsigned int))
{
	MemoryRegionOps *ops = g_new(MemoryRegionOps, 1);
	MemoryRegion *region = g_new0(MemoryRegion, 1);

	*ops = (MemoryRegionOps){ .read = read_any,
				  .write = write,
				  .valid.max_access_size = 8,
				  .impl = { .min_access_size = 4, .max_access_size = 4 } };
	memory_region_init_io(region, NULL, ops, read, name, size);
	memory_region_add_subregion(get_system_memory(), base, region);
}

void rig_imc_create(const struct rig_model *model)
{
	kind = model->uncore;
	if (kind < UNCORE_SKYLAKE_SP)
		map("rig-mchbar", MCHBAR, MCHBAR_SIZE, read_mchbar, drop_write);
	if (kind >= UNCORE_ICE_LAKE_SP)
		map("rig-imc", CONTROLLERS_BASE, MAX_SOCKETS * CONTROLLERS_SIZE, read_controllers,
		    write_controllers);
	if (kind >= UNCORE_SAPPHIRE)
		map("rig-discovery", DISCOVERY_BASE, MAX_SOCKETS * DISCOVERY_SIZE, read_discovery,
		    drop_write);
}
