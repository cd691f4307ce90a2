# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source-path=SCRIPTDIR
#
# All the parts of the emulated machine. Each has a function that builds it, if
# it is stale, and prints its path.

. "${BASH_SOURCE[0]%/*}/cache.sh"
. "${BASH_SOURCE[0]%/*}/debian.sh"
. "${BASH_SOURCE[0]%/*}/qemu.sh"
. "${BASH_SOURCE[0]%/*}/kernel.sh"
. "${BASH_SOURCE[0]%/*}/debug-kernel.sh"
. "${BASH_SOURCE[0]%/*}/guest.sh"
