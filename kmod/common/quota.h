/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_COMMON_QUOTA_H
#define RAWPMC_COMMON_QUOTA_H

#include <linux/uidgid.h>

kuid_t rawpmc_quota_user(void);
/* -EDQUOT or -ENOMEM. */
int rawpmc_quota_charge(kuid_t user, size_t size);
void rawpmc_quota_uncharge(kuid_t user, size_t size);

#endif /* RAWPMC_COMMON_QUOTA_H */
