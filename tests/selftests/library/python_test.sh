#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The Python package, in a guest of "boot --with python".

if [ ! -e /rawpmc/python/live.py ]; then
	echo "1..0 # SKIP it needs --with python"
	exit 0
fi
exec python3 /rawpmc/python/live.py
