#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The Python package, as pip installs it from the checkout, and used from outside the checkout.
set -e

top=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# From a copy, since pip builds in the tree that it is given.
cp -rP "$top"/{python,VERSION} .
/usr/bin/python3 -m pip -q install --root-user-action ignore --no-index --no-build-isolation \
	--target site ./python >&2
test -e site/rawpmc/py.typed
test -d "site/rawpmc-$(<VERSION).dist-info"
LD_LIBRARY_PATH=$top/build PYTHONPATH=site /usr/bin/python3 -B "$top/tests/python/recordings.py"
