/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_USER_MARK_H
#define RAWPMC_USER_MARK_H

struct file;
struct rawpmc_ring;

/* mark_file.c */
int rawpmc_mark_init(void);
void rawpmc_mark_exit(void);

/* mark_ioctl.c */
long rawpmc_mark_ioctl(struct file *file, unsigned int command, unsigned long arg);
int rawpmc_mark_ring(struct rawpmc_ring *ring, const char __user *name);

#endif /* RAWPMC_USER_MARK_H */
