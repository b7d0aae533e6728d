/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_UNCORE_PCI_H
#define RAWPMC_UNCORE_PCI_H

#include <linux/pci.h>

/* Where among a socket's buses its Ubox is. */
enum rawpmc_ubox_place {
	RAWPMC_UBOX_FIRST,
	RAWPMC_UBOX_LAST,
};

/* The loop holds the reference, so it has to run to its end. */
#define for_each_intel_device(device, id) \
	for (device = NULL; (device = pci_get_device(PCI_VENDOR_ID_INTEL, id, device));)

/* 0 after an error. */
u32 rawpmc_pci_read(struct pci_dev *device, int offset);
/* The offset of the next extended capability with this @id, or 0. */
int rawpmc_pci_next_capability(struct pci_dev *device, int after, int id);
bool rawpmc_pci_is_on_node_of(struct pci_dev *device, unsigned int cpu);
/* Whether @device is on the die of @cpu, as the Ubox with device ID @ubox_id tells. */
bool rawpmc_pci_is_local(struct pci_dev *device, u16 ubox_id, enum rawpmc_ubox_place place,
			 unsigned int cpu);
/* Where the device's configuration space is in memory, or 0. */
u64 rawpmc_pci_config_address(struct pci_dev *device);

#endif /* RAWPMC_UNCORE_PCI_H */
