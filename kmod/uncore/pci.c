// SPDX-License-Identifier: GPL-2.0
/* Which socket a PCI device of the uncore belongs to, and how to reach it from an NMI. */
#include <linux/acpi.h>
#include <linux/topology.h>

#include "uncore/pci.h"

#define UBOX_NODE_ID 0xc0
#define UBOX_NODE_MAP 0xd4
#define NODE_ID_BITS 3
#define NODE_ID_MASK GENMASK(NODE_ID_BITS - 1, 0)
#define MAX_NODE_IDS 8

#define ECAM_BUS_SHIFT 20
#define ECAM_DEVFN_SHIFT 12

u32 rawpmc_pci_read(struct pci_dev *device, int offset)
{
	u32 value;

	return pci_read_config_dword(device, offset, &value) ? 0 : value;
}

int rawpmc_pci_next_capability(struct pci_dev *device, int after, int id)
{
#ifdef CONFIG_PCI
	return pci_find_next_ext_capability(device, after, id);
#else
	return 0;
#endif
}

bool rawpmc_pci_is_on_node_of(struct pci_dev *device, unsigned int cpu)
{
	int node = dev_to_node(&device->dev);

	return node >= 0 && cpumask_intersects(cpumask_of_node(node), topology_die_cpumask(cpu));
}

/* The Ubox has its own node ID, and that of each package or, where those have several, each die. */
static bool is_ubox_of(struct pci_dev *ubox, unsigned int cpu)
{
	bool one_die = cpumask_equal(topology_die_cpumask(cpu), topology_core_cpumask(cpu));
	u32 node_id = rawpmc_pci_read(ubox, UBOX_NODE_ID) & NODE_ID_MASK;
	u32 map = rawpmc_pci_read(ubox, UBOX_NODE_MAP);
	unsigned int i;

	for (i = 0; i < MAX_NODE_IDS; i++)
		if ((map >> NODE_ID_BITS * i & NODE_ID_MASK) == node_id)
			return i == (one_die ? topology_physical_package_id(cpu) :
					       topology_logical_die_id(cpu));
	return false;
}

bool rawpmc_pci_is_local(struct pci_dev *device, u16 ubox_id, enum rawpmc_ubox_place place,
			 unsigned int cpu)
{
	int nearest = INT_MAX;
	struct pci_dev *ubox;
	bool local = false;

	/* The IDs repeat in a machine that large. */
	if (nr_node_ids > MAX_NODE_IDS && dev_to_node(&device->dev) >= 0)
		return rawpmc_pci_is_on_node_of(device, cpu);

	for_each_intel_device(ubox, ubox_id) {
		int distance = device->bus->number - ubox->bus->number;

		if (place == RAWPMC_UBOX_LAST)
			distance = -distance;
		if (pci_domain_nr(ubox->bus) != pci_domain_nr(device->bus) || distance < 0 ||
		    distance >= nearest)
			continue;
		nearest = distance;
		local = is_ubox_of(ubox, cpu);
	}
	return local;
}

/* The kernel's own accessors take a lock, which the code that an NMI interrupted may hold. */
u64 rawpmc_pci_config_address(struct pci_dev *device)
{
	const struct acpi_mcfg_allocation *range;
	struct acpi_table_header *table;
	u64 bus = device->bus->number, address = 0;

	if (!IS_ENABLED(CONFIG_ACPI) || ACPI_FAILURE(acpi_get_table(ACPI_SIG_MCFG, 0, &table)))
		return 0;
	for (range = (void *)table + sizeof(struct acpi_table_mcfg);
	     (void *)(range + 1) <= (void *)table + table->length; range++)
		if (range->pci_segment == pci_domain_nr(device->bus) &&
		    bus >= range->start_bus_number && bus <= range->end_bus_number)
			address = range->address + (bus << ECAM_BUS_SHIFT) +
				  (device->devfn << ECAM_DEVFN_SHIFT);
	acpi_put_table(table);
	return address;
}
