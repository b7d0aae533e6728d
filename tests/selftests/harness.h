/* SPDX-License-Identifier: GPL-2.0 */
/* kselftest's harness, with more time for each case. */
#ifndef HARNESS_H
#define HARNESS_H

#include "kselftest_harness.h"

/* It allows 30 s, but the debug kernel takes half a second to start each command. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 120

#endif /* HARNESS_H */
