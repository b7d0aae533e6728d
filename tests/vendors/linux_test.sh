#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rawpmc's models, codes and rules against the newest Linux; as a unit test, it takes 6.12.

linux=$(tests/rig/locate linux-newest) || exit
LINUX_PMU=$linux NEWEST=1 exec build/sanitized/unit/linux_test
