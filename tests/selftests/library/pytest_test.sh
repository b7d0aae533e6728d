#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The pytest plugin, in a guest of "boot --with pytest".

if [ ! -d /usr/lib/python3/dist-packages/pytest ]; then
	echo "1..0 # SKIP it needs --with pytest"
	exit 0
fi
exec python3 /rawpmc/python/plugin.py
