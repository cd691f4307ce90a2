# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The guest's part of selftests/random/run.

set_online() {
	echo "$1" >"/sys/devices/system/cpu/cpu$2/online"
}

# record TARGET SEED FEATURES OPTION...
record() {
	local forest=(forest "$2" "$3") trbe=(trbe record -o data "${@:4}") pid

	case $1 in
	command) "${trbe[@]}" -- "${forest[@]}" ;;
	shell) "${trbe[@]}" -- sh -c '"$@"; exit' sh "${forest[@]}" ;;
	wrapper) "${trbe[@]}" -- timeout 600 "${forest[@]}" ;;
	cpus) "${trbe[@]}" -a -- "${forest[@]}" ;;
	pid)
		mkfifo ready "done"
		"${forest[@]}" &
		pid=$!
		read -r <ready
		"${trbe[@]}" -p $pid -- sh -c ': >go; read -r _ <done' && wait $pid && return
		kill -KILL $pid
		return 1
		;;
	esac
}
export -f record

# scenario SEED OFFLINE-CPU TARGET FEATURES OPTION...: leaves SEED.{data,log,out,status} in /share.
# The pipe makes it wait for orphans.
scenario() {
	local seed=$1 offline=$2 status=0

	mkdir "/tmp/$seed"
	cd "/tmp/$seed" || return
	((!offline)) || set_online 0 "$offline"
	modelctl "$seed" follow-all=on -- timeout -k 5 200 \
		bash -o pipefail -c 'record "$@" 2>&1 | cat' - "$3" "$seed" "${@:4}" >out || status=$?
	set_online 1 1
	set_online 1 2
	[[ ! -e data ]] || mv data "/share/$seed.data"
	mv out "/share/$seed.out"
	echo $status >"/share/$seed.status"
}
