/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLI_RECORDING_RECORDER_H
#define CLI_RECORDING_RECORDER_H

#include "sink.h"

/* An older file stays until the first record, and is then kept under another name. */
int recorder_open(struct sink **sink, const char *path);

#endif /* CLI_RECORDING_RECORDER_H */
