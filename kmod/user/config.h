/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_USER_CONFIG_H
#define RAWPMC_USER_CONFIG_H

struct rawpmc_config;

/* A refusal is described in @config */
struct rawpmc_measurement *rawpmc_measurement_create(struct rawpmc_config *config);

#endif /* RAWPMC_USER_CONFIG_H */
