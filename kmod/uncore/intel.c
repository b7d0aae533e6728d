// SPDX-License-Identifier: GPL-2.0
/* Intel's integrated memory controllers (IMC), and where each family keeps their registers. */
#include <linux/bitfield.h>
#include <linux/io.h>
#include <linux/pci.h>
#include <linux/topology.h>

#include "uncore/pci.h"
#include "uncore/unit.h"

#define MCHBAR 0x48
#define MCHBAR_ENABLED BIT(0)
#define CLIENT_CONTROLLER_STRIDE 0x10000

#define SKX_UBOX 0x2014
#define SKX_SELECTS 0xd8
#define SKX_COUNTS 0xa0
#define SKX_CONTROL 0xf4

#define ICX_UBOX 0x3450
#define ICX_MEMORY_BARS 0x3451
#define ICX_MMIO_BASE 0xd0
#define ICX_MMIO_BASE_MASK GENMASK(28, 0)
#define ICX_MEM0_BAR 0xd8
#define ICX_MEM_BAR_MASK GENMASK(10, 0)
#define ICX_CONTROLLERS 4
#define ICX_CHANNELS 3 /* that each controller has room for */
#define ICX_FIRST_CHANNEL 0x22800
#define ICX_CHANNEL_STRIDE 0x4000
#define ICX_SELECTS 0x40
#define ICX_COUNTS 0x08

#define IMC_COUNTERS 4
#define IMC_SELECT_MASK 0xff84ffff /* event, umask, edge, invert and threshold */

/* The discovery table: its global entry, and then one for each unit. */
#define DISCOVERY_CAPABILITY 0x23
#define DVSEC_ENTRY 0x8
#define DVSEC_ENTRY_PMON 1
#define DVSEC_BAR 0xc
#define GLOBAL_STRIDE GENMASK_ULL(15, 8)
#define GLOBAL_UNITS GENMASK_ULL(25, 16)
#define UNIT_COUNTERS GENMASK_ULL(7, 0)
#define UNIT_SELECTS GENMASK_ULL(15, 8)
#define UNIT_WIDTH GENMASK_ULL(23, 16)
#define UNIT_COUNTS GENMASK_ULL(31, 24)
#define UNIT_ACCESS GENMASK_ULL(63, 62)
#define UNIT_ACCESS_MMIO 1
#define UNIT_TYPE GENMASK_ULL(15, 0)
#define UNIT_TYPE_IMC 6

static unsigned int this_die(void)
{
	return topology_logical_die_id(smp_processor_id());
}

/* A 32-bit kernel cannot reach every address. */
static void add_box(struct rawpmc_boxes *boxes, u64 base, struct rawpmc_box box)
{
	box.base = base;
	if (base && box.base == base)
		rawpmc_boxes_add(boxes, box);
}

static u64 read_mchbar(void)
{
	struct pci_dev *bridge = pci_get_domain_bus_and_slot(0, 0, PCI_DEVFN(0, 0));
	u64 bar = 0;

	if (bridge && bridge->vendor == PCI_VENDOR_ID_INTEL)
		bar = rawpmc_pci_read(bridge, MCHBAR) |
		      (u64)rawpmc_pci_read(bridge, MCHBAR + sizeof(u32)) << 32;
	pci_dev_put(bridge);
	return (bar & MCHBAR_ENABLED) && bar != U64_MAX ? bar & ~(u64)(PAGE_SIZE - 1) : 0;
}

static void find_one_controller(const struct rawpmc_unit *unit, unsigned int cpu,
				unsigned int domain, struct rawpmc_boxes *boxes)
{
	add_box(boxes, read_mchbar(), (struct rawpmc_box){});
}

static void find_two_controllers(const struct rawpmc_unit *unit, unsigned int cpu,
				 unsigned int domain, struct rawpmc_boxes *boxes)
{
	u64 bar = read_mchbar();
	u16 i;

	for (i = 0; bar && i < 2; i++)
		add_box(boxes, bar + i * CLIENT_CONTROLLER_STRIDE,
			(struct rawpmc_box){ .number = i });
}

/* In the order of their numbers. */
static const struct {
	u16 device;
	u8 devfn;
} skx_channels[] = {
	{ 0x2042, PCI_DEVFN(10, 2) }, { 0x2046, PCI_DEVFN(10, 6) }, { 0x204a, PCI_DEVFN(11, 2) },
	{ 0x2042, PCI_DEVFN(12, 2) }, { 0x2046, PCI_DEVFN(12, 6) }, { 0x204a, PCI_DEVFN(13, 2) },
};

static void find_skx_channels(const struct rawpmc_unit *unit, unsigned int cpu, unsigned int domain,
			      struct rawpmc_boxes *boxes)
{
	struct rawpmc_box box = { .selects = SKX_SELECTS,
				  .counts = SKX_COUNTS,
				  .nr_counters = IMC_COUNTERS };
	struct pci_dev *device;

	for (; box.number < ARRAY_SIZE(skx_channels); box.number++)
		for_each_intel_device(device, skx_channels[box.number].device)
			if (device->devfn == skx_channels[box.number].devfn &&
			    rawpmc_pci_is_local(device, SKX_UBOX, RAWPMC_UBOX_FIRST, cpu))
				add_box(boxes, rawpmc_pci_config_address(device), box);
}

static void add_icx_controller(const struct rawpmc_unit *unit, u64 base, u16 number,
			       struct rawpmc_boxes *boxes)
{
	struct rawpmc_box box = { .selects = ICX_SELECTS,
				  .counts = ICX_COUNTS,
				  .nr_counters = IMC_COUNTERS };
	unsigned int i;

	if (!unit->select_mask) {
		add_box(boxes, base, (struct rawpmc_box){ .number = number });
		return;
	}
	for (i = 0; i < ICX_CHANNELS; i++) {
		box.number = number * ICX_CHANNELS + i;
		add_box(boxes, base + ICX_FIRST_CHANNEL + i * ICX_CHANNEL_STRIDE, box);
	}
}

static void find_icx_controllers(const struct rawpmc_unit *unit, unsigned int cpu,
				 unsigned int domain, struct rawpmc_boxes *boxes)
{
	struct pci_dev *device;
	unsigned int i;

	for_each_intel_device(device, ICX_MEMORY_BARS) {
		u64 base = rawpmc_pci_read(device, ICX_MMIO_BASE) & ICX_MMIO_BASE_MASK;

		if (!base || !rawpmc_pci_is_local(device, ICX_UBOX, RAWPMC_UBOX_LAST, cpu))
			continue;
		for (i = 0; i < ICX_CONTROLLERS; i++) {
			u64 bar = rawpmc_pci_read(device, ICX_MEM0_BAR + i * sizeof(u32)) &
				  ICX_MEM_BAR_MASK;

			if (bar)
				add_icx_controller(unit, base << 23 | bar << 12, i, boxes);
		}
	}
}

static bool read_table(u64 address, u64 *words, size_t size)
{
	void __iomem *io = (phys_addr_t)address == address ? ioremap(address, size) : NULL;

	if (!io)
		return false;
	memcpy_fromio(words, io, size);
	iounmap(io);
	return words[0] && words[0] != U64_MAX;
}

static void add_discovered(const struct rawpmc_unit *unit, u64 table, struct rawpmc_boxes *boxes)
{
	u64 global, entry[3];
	unsigned int i;

	if (!table || !read_table(table, &global, sizeof(global)))
		return;
	for (i = 1; i <= FIELD_GET(GLOBAL_UNITS, global); i++) {
		if (!read_table(table + i * FIELD_GET(GLOBAL_STRIDE, global) * sizeof(u64), entry,
				sizeof(entry)) ||
		    FIELD_GET(UNIT_TYPE, entry[2]) != UNIT_TYPE_IMC ||
		    FIELD_GET(UNIT_ACCESS, entry[0]) != UNIT_ACCESS_MMIO ||
		    FIELD_GET(UNIT_WIDTH, entry[0]) != unit->width || entry[1] == U64_MAX)
			continue;
		add_box(boxes, entry[1],
			(struct rawpmc_box){ .selects = FIELD_GET(UNIT_SELECTS, entry[0]),
					     .counts = FIELD_GET(UNIT_COUNTS, entry[0]),
					     .nr_counters = FIELD_GET(UNIT_COUNTERS, entry[0]),
					     .number = boxes->count });
	}
}

/* Without NUMA nodes, the tables come in the order of their dies. */
static void discover_channels(const struct rawpmc_unit *unit, unsigned int cpu, unsigned int domain,
			      struct rawpmc_boxes *boxes)
{
	unsigned int nr_seen = 0;
	struct pci_dev *device;
	int at = 0;

	for_each_intel_device(device, PCI_ANY_ID) {
		while ((at = rawpmc_pci_next_capability(device, at, DISCOVERY_CAPABILITY))) {
			u32 bar = rawpmc_pci_read(device, at + DVSEC_BAR);

			if ((u16)rawpmc_pci_read(device, at + DVSEC_ENTRY) != DVSEC_ENTRY_PMON ||
			    bar >= PCI_STD_NUM_BARS)
				continue;
			if (dev_to_node(&device->dev) < 0 ? nr_seen++ == domain :
							    rawpmc_pci_is_on_node_of(device, cpu))
				add_discovered(unit, pci_resource_start(device, bar), boxes);
		}
	}
}

static const struct rawpmc_unit snb_free_running = {
	.domain = this_die,
	.find = find_one_controller,
	.width = 32,
	.narrow = true,
	.free_running = { 0x5050, 0x5054 },
};

static const struct rawpmc_unit tgl_mobile_free_running = {
	.domain = this_die,
	.find = find_two_controllers,
	.width = 64,
	.free_running = { 0x5058, 0x50a0, 0x5040 },
};

static const struct rawpmc_unit tgl_free_running = {
	.domain = this_die,
	.find = find_two_controllers,
	.width = 64,
	.free_running = { 0xd858, 0xd8a0, 0xd840 },
};

static const struct rawpmc_unit icx_free_running = {
	.domain = this_die,
	.find = find_icx_controllers,
	.width = 48,
	.free_running = { 0x2290, 0x2298 },
};

#define CHANNELS                                                                             \
	.domain = this_die, .width = 48, .select_mask = IMC_SELECT_MASK, .select_stride = 4, \
	.count_stride = 8

static const struct rawpmc_unit skx_channel = {
	CHANNELS,	   .find = find_skx_channels, .narrow = true,
	.enable = BIT(22), .freeze = BIT(8),	      .control = SKX_CONTROL,
};

static const struct rawpmc_unit icx_channel = {
	CHANNELS,
	.find = find_icx_controllers,
	.enable = BIT(22),
	.freeze = BIT(8),
};

static const struct rawpmc_unit discovered_channel = {
	CHANNELS,
	.find = discover_channels,
	.freeze = BIT(0),
};

static const struct {
	const struct rawpmc_unit *free_running, *programmable;
	u8 models[18]; /* of family 6 */
} families[] = {
	/* The clients from Sandy Bridge to Ice Lake, and Rocket Lake. */
	{ &snb_free_running,
	  NULL,
	  { 0x2a, 0x3a, 0x3c, 0x45, 0x46, 0x3d, 0x47, 0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6, 0x7d,
	    0x7e, 0x9d, 0xa7 } },
	{ &tgl_mobile_free_running, NULL, { 0x8c } },
	/* The other Tiger Lake, and the clients from Alder Lake to Lunar Lake. */
	{ &tgl_free_running,
	  NULL,
	  { 0x8d, 0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xbe, 0xaa, 0xac, 0xb5, 0xc5, 0xc6, 0xbd } },
	{ NULL, &skx_channel, { 0x55 } },
	{ &icx_free_running, &icx_channel, { 0x6a, 0x6c } },
	/* Sapphire, Emerald and Granite Rapids, Sierra and Clearwater Forest, and Grand Ridge. */
	{ NULL, &discovered_channel, { 0x8f, 0xcf, 0xad, 0xae, 0xaf, 0xdd, 0xb6 } },
};

const struct rawpmc_unit *rawpmc_intel_unit(unsigned int kind)
{
	unsigned int i;

	for (i = 0; boot_cpu_data.x86 == 6 && boot_cpu_data.x86_model && i < ARRAY_SIZE(families);
	     i++) {
		if (!memchr(families[i].models, boot_cpu_data.x86_model,
			    sizeof(families[i].models)))
			continue;
		if (kind == RAWPMC_EVENT_IMC_FREE_RUNNING)
			return families[i].free_running;
		return kind == RAWPMC_EVENT_IMC ? families[i].programmable : NULL;
	}
	return NULL;
}
