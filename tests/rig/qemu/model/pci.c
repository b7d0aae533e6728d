// SPDX-License-Identifier: GPL-2.0
/*
 * The configuration space of Intel's uncore. A client has it in its host bridge. Each socket of a
 * server has buses of its own, which Linux finds by trying all that the MCFG table covers.
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/address-spaces.h"
#include "hw/i386/e820_memory_layout.h"
#include "hw/pci/pci.h"

#include "chipset.h"
#include "uncore.h"

#define ECAM_BASE 0xe0000000
#define ECAM_SIZE 0x10000000
#define BUSES_EACH (256 / MAX_SOCKETS)
#define FIRST_BUS 0x10
#define CLASS_PERFORMANCE_COUNTERS 0x1101
#define EXPRESS_CAPABILITY 0x40
#define DVSEC 0x100

struct function {
	enum rig_uncore_kind first, last;
	uint8_t bus, devfn;
	uint16_t id;
	enum {
		FILLER, /* function 0, without which nobody looks for the others */
		UBOX,
		CHANNEL,
		MEMORY_BARS,
		DISCOVERY
	} role;
	uint8_t channel;
};

#define SKX UNCORE_SKYLAKE_SP
#define ICX UNCORE_ICE_LAKE_SP

/* Skylake-SP's Ubox is on the first of a socket's buses, and Ice Lake's on the last. */
static const struct function functions[] = {
	{ SKX, SKX, 0, PCI_DEVFN(8, 0), 0x2014, UBOX },
	{ SKX, SKX, 1, PCI_DEVFN(10, 0), 0x2040, FILLER },
	{ SKX, SKX, 1, PCI_DEVFN(10, 2), 0x2042, CHANNEL, 0 },
	{ SKX, SKX, 1, PCI_DEVFN(10, 6), 0x2046, CHANNEL, 1 },
	{ SKX, SKX, 1, PCI_DEVFN(11, 0), 0x2048, FILLER },
	{ SKX, SKX, 1, PCI_DEVFN(11, 2), 0x204a, CHANNEL, 2 },
	{ SKX, SKX, 1, PCI_DEVFN(12, 0), 0x2040, FILLER },
	{ SKX, SKX, 1, PCI_DEVFN(12, 2), 0x2042, CHANNEL, 3 },
	{ SKX, SKX, 1, PCI_DEVFN(12, 6), 0x2046, CHANNEL, 4 },
	{ SKX, SKX, 1, PCI_DEVFN(13, 0), 0x2048, FILLER },
	{ SKX, SKX, 1, PCI_DEVFN(13, 2), 0x204a, CHANNEL, 5 },
	{ ICX, ICX, 1, PCI_DEVFN(0, 0), 0x3450, UBOX },
	{ ICX, ICX, 1, PCI_DEVFN(0, 1), 0x3451, MEMORY_BARS },
	{ UNCORE_SAPPHIRE, UNCORE_GRANITE, 0, PCI_DEVFN(3, 0), 0x09a7, DISCOVERY },
};

static const struct rig_model *model;

static const struct function *find_function(unsigned int bus, unsigned int devfn)
{
	if (!model || !rig_socket(bus / BUSES_EACH))
		return NULL;
	for (const struct function *at = functions; at < functions + ARRAY_SIZE(functions); at++) {
		if (model->uncore >= at->first && model->uncore <= at->last &&
		    bus % BUSES_EACH == FIRST_BUS + at->bus && devfn == at->devfn)
			return at;
	}
	return NULL;
}

static uint32_t read_discovery(unsigned int number, unsigned int offset)
{
	switch (offset) {
	case PCI_COMMAND:
		return PCI_COMMAND_MEMORY | PCI_STATUS_CAP_LIST << 16;
	case PCI_BASE_ADDRESS_0:
		return rig_socket(number)->state.uncore.sizing_bar ?
			       -DISCOVERY_SIZE :
			       DISCOVERY_BASE + number * DISCOVERY_SIZE;
	case PCI_CAPABILITY_LIST:
		return EXPRESS_CAPABILITY;
	case EXPRESS_CAPABILITY:
		return PCI_CAP_ID_EXP | (2 | PCI_EXP_TYPE_RC_END << 4) << 16;
	case DVSEC:
		return PCI_EXT_CAP_ID_DVSEC | 1 << 16;
	case DVSEC + 4:
		return PCI_VENDOR_ID_INTEL | 1 << 16 | 0x10 << 20;
	case DVSEC + 8:
		return 1; /* the entry for performance monitoring; the next word says BAR 0 */
	default:
		return 0;
	}
}

static uint32_t read_function(const struct function *function, unsigned int number,
			      unsigned int offset)
{
	if (offset == PCI_VENDOR_ID)
		return PCI_VENDOR_ID_INTEL | function->id << 16;
	if (offset == PCI_CLASS_REVISION)
		return CLASS_PERFORMANCE_COUNTERS << 16;
	if (offset == PCI_CACHE_LINE_SIZE)
		return PCI_HEADER_TYPE_MULTI_FUNCTION << 16;

	switch (function->role) {
	case UBOX:
		/* The node IDs run backwards, so that nobody can do without the map. */
		return offset == 0xc0 ? 7 - number : offset == 0xd4 ? 001234567 : 0;
	case CHANNEL:
		return rig_channel_read(rig_socket(number), function->channel, offset);
	case MEMORY_BARS:
		if (offset - 0xd8 < 4 * CONTROLLERS)
			return ((offset - 0xd8) / 4 + 1) * CONTROLLER_STRIDE >> 12;
		return offset == 0xd0 ? (CONTROLLERS_BASE + number * CONTROLLERS_SIZE) >> 23 : 0;
	case DISCOVERY:
		return read_discovery(number, offset);
	default:
		return 0;
	}
}

/* The firmware, which runs without paging, needs the identity of QEMU's own bridge. */
static bool read_host_bridge(unsigned int offset, uint32_t *value)
{
	if (!model || !model->host_bridge || !current_cpu ||
	    !(X86_CPU(current_cpu)->env.cr[0] & CR0_PG_MASK))
		return false;
	if (offset == PCI_VENDOR_ID)
		*value = PCI_VENDOR_ID_INTEL | model->host_bridge << 16;
	else
		*value = offset == 0x48 ? MCHBAR | 1 : 0;
	return offset == PCI_VENDOR_ID || offset == 0x48 || offset == 0x4c;
}

bool rig_pci_read(unsigned int bdf, unsigned int offset, unsigned int size, uint32_t *value)
{
	const struct function *function = find_function(bdf >> 8, bdf & 0xff);

	if (function)
		*value = read_function(function, (bdf >> 8) / BUSES_EACH, offset & ~3);
	else if (bdf || !read_host_bridge(offset & ~3, value))
		return false;
	*value = (*value >> 8 * (offset % 4)) & MAKE_64BIT_MASK(0, 8 * size);
	return true;
}

void rig_pci_write(unsigned int bdf, unsigned int offset, unsigned int size, uint32_t value)
{
	const struct function *function = find_function(bdf >> 8, bdf & 0xff);
	struct rig_cpu *socket = rig_socket((bdf >> 8) / BUSES_EACH);

	if (!function || size != 4)
		return;
	if (function->role == CHANNEL)
		rig_channel_write(socket, function->channel, offset, value);
	if (function->role == DISCOVERY && offset == PCI_BASE_ADDRESS_0)
		socket->state.uncore.sizing_bar = value >= (uint32_t)-DISCOVERY_SIZE;
}

static uint64_t read_ecam(void *unused, hwaddr address, unsigned int size)
{
	uint32_t value;

	return rig_pci_read(address >> 12, address & 0xfff, size, &value) ? value : UINT64_MAX;
}

static void write_ecam(void *unused, hwaddr address, uint64_t value, unsigned int size)
{
	rig_pci_write(address >> 12, address & 0xfff, size, value);
}

bool rig_pci_has_ecam(uint64_t *base, uint32_t *size)
{
	*base = ECAM_BASE;
	*size = ECAM_SIZE;
	return model && !model->host_bridge;
}

void rig_pci_create(const struct rig_model *with)
{
	/* Configuration space takes no access of more than four bytes. */
	static const MemoryRegionOps ops = { .read = read_ecam, .write = write_ecam };
	static MemoryRegion ecam;

	model = with;
	if (model->host_bridge)
		return;
	memory_region_init_io(&ecam, NULL, &ops, NULL, "rig-ecam", ECAM_SIZE);
	memory_region_add_subregion(get_system_memory(), ECAM_BASE, &ecam);
	e820_add_entry(ECAM_BASE, ECAM_SIZE, E820_RESERVED);
}
