#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The metrics of three CPUs in the newest Linux's tables, whose formulas have newer spellings.

linux=$(tests/rig/locate linux-newest) || exit
LINUX_PMU=$linux exec build/sanitized/unit/vendor_metrics_test
