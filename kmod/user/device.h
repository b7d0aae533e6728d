/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_USER_DEVICE_H
#define RAWPMC_USER_DEVICE_H

int rawpmc_device_init(void);
void rawpmc_device_exit(void);

#endif /* RAWPMC_USER_DEVICE_H */
