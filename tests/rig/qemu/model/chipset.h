/* SPDX-License-Identifier: GPL-2.0 */
/* What hooks.patch calls from code that knows nothing of the CPU. */
#ifndef RIG_CHIPSET_H
#define RIG_CHIPSET_H

/* @bdf is the bus, device and function. False leaves the read to QEMU's own devices. */
bool rig_pci_read(unsigned int bdf, unsigned int offset, unsigned int size, uint32_t *value);
void rig_pci_write(unsigned int bdf, unsigned int offset, unsigned int size, uint32_t value);
bool rig_pci_has_ecam(uint64_t *base, uint32_t *size);

#endif
