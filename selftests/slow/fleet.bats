#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # The variables in quotes are jq's, or the guest's.
#
# The units of a fleet, as make installs them, under Debian's systemd. The guest's first process is
# not systemd, so root's user manager runs them. Its timer starts the first run.

load ../guest/helpers

setup_file() {
	MAKEFLAGS='' make -s -C "$TOP" DESTDIR="$SHARE" PREFIX=/opt install-fleet
	guest --with systemd <<-'END'
		export XDG_RUNTIME_DIR=/run/user/0 XDG_STATE_HOME=/var/lib
		units=/etc/systemd/user store=/var/lib/trbe/fleet
		mkdir -p $XDG_RUNTIME_DIR /run/systemd/system /etc/trbe/fleet $units/trbe-fleet@.timer.d
		cp -r opt/libexec /opt
		cp opt/lib/systemd/system/* $units
		printf '#!/bin/sh\nexec /usr/bin/systemctl --user "$@"\n' >/opt/bin/systemctl
		chmod +x /opt/bin/systemctl
		sed -i 's/^OnActiveSec=.*/OnActiveSec=1s/' $units/trbe-fleet@.timer
		printf '[Timer]\nRandomizedDelaySec=0\nAccuracySec=1s\n' >$units/trbe-fleet@.timer.d/soon.conf
		printf '[Service]\nExecStart=/opt/bin/requests -n 0\nCPUQuota=20%%\n' >$units/server.service
		# An emulated CPU needs seconds just to start trbe. A user manager would put the sandbox in
		# a user namespace, where perf events are refused, so setpriv drops the capabilities instead.
		mkdir $units/trbe-fleet@.service.d
		kept=$(sed -n 's/^CapabilityBoundingSet=/ /p' $units/trbe-fleet@.service | sed 's/ CAP_/,+/g')
		printf '%s\n' '[Service]' CPUQuota=80% StandardError=append:/share/%i.log \
			'CapabilityBoundingSet=~' ProtectSystem=no ProtectHome=no ExecStart= \
			"ExecStart=setpriv --bounding-set -all${kept,,} /opt/libexec/trbe/fleet-run %i" \
			>$units/trbe-fleet@.service.d/emulated.conf

		mount -t cgroup2 none /sys/fs/cgroup
		echo +cpu +memory >/sys/fs/cgroup/cgroup.subtree_control
		mkdir /sys/fs/cgroup/manager
		(echo $BASHPID >/sys/fs/cgroup/manager/cgroup.procs
			exec /usr/lib/systemd/systemd --user --log-target=console 2>manager.log) &
		until systemctl start server 2>/dev/null; do sleep 1; done
		group=$(systemctl show -P ControlGroup server)

		configure() { printf '%s\n' DUTY=20ms/200ms DURATION=2 "${@:2}" >/etc/trbe/fleet/$1.conf; }
		keep() { cp -r $store/$1 $2; }

		configure server
		systemctl enable --now trbe-fleet@server.timer
		until [[ $(systemctl show -P ExecMainPID trbe-fleet@server) != 0 ]]; do sleep 0.5; done
		cat "/sys/fs/cgroup$(systemctl show -P ControlGroup trbe-fleet@server)/cpu.max" >cpu.max
		step timer systemctl start trbe-fleet@server
		systemctl list-timers --output=json >timers.json
		systemctl disable --now trbe-fleet@server.timer
		keep server timer

		[[ $(<timer.status) == 0 ]] || exit 0
		size=$(du -B1 $store/server/* | cut -f 1)
		for year in 2001 2002 2003; do cp $store/server/* /tmp/$year.counts; done
		mv /tmp/200?.counts $store/server
		configure server MAX_DISK=$((size * 7 / 2))
		step budget systemctl start trbe-fleet@server
		echo $((size * 7 / 2)) $(du -cB1 $store/server/* | tail -n 1) >budget.sizes
		keep server budget

		configure server DURATION=600
		systemctl start --no-block trbe-fleet@server
		until pgrep -fx 'sleep 600' >/dev/null; do sleep 0.5; done
		systemctl kill --signal KILL trbe-fleet@server
		keep server killed

		configure chosen 'PROGRAMS="/opt/bin/requests /opt/bin/branchy"' CGROUP="$group"
		step chosen systemctl start trbe-fleet@chosen
		keep chosen chosen
		configure machine PROGRAMS=/opt/bin/requests DUTY=5ms/200ms
		step machine systemctl start trbe-fleet@machine
		keep machine machine

		step unknown systemctl start trbe-fleet@unknown
		systemctl stop server
		step stopped systemctl start trbe-fleet@server
	END
}

# profiled FOLDER FILTER: the filter is true of the sum of the folder's files.
profiled() {
	trbe profile --json --format counts -o "$BATS_TEST_TMPDIR/sum" "$SHARE/$1"/* | holds "$2"
}

@test "the timer starts a run under its quota, and is set for the next" {
	cat "$SHARE/server.log"
	succeeded timer
	# The kernel doubles both figures whenever a stalled CPU makes it miss some periods.
	read -r quota period <"$SHARE/cpu.max"
	[ $((100 * quota)) -eq $((80 * period)) ]
	holds '.[0] | .last > 0 and .next - .last > 45 * 60e6' <"$SHARE/timers.json"
}

@test "an instance counts the service of its name, and the counts make a profile" {
	profiled timer '.binaries > 1 and .ranges > 100'
	trbe profile "$SHARE"/timer/* --binary "$SYMFS/opt/bin/requests" -o "$BATS_TEST_TMPDIR/llvm"
	run ! trbe profile "$SHARE"/timer/* --binary "$SYMFS/usr/lib/systemd/systemd" -o /dev/null
}

@test "the oldest files make room for a new one" {
	succeeded budget
	read -r budget used _ <"$SHARE/budget.sizes"
	[ "$used" -le "$budget" ]
	[ ! -e "$SHARE/budget/2001.counts" ]
	[ "$(find "$SHARE/budget" -name '*Z-*.counts' | wc -l)" -eq 2 ]
}

@test "a run that is killed changes nothing" {
	diff -r "$SHARE/budget" "$SHARE/killed"
}

@test "chosen programs get a file each if they ran, in a cgroup or anywhere" {
	cat "$SHARE"/{chosen,machine}.log
	for name in chosen machine; do
		succeeded $name
		[[ $(ls -A "$SHARE/$name") == *-0-requests.counts ]]
		profiled $name '.binaries == 1 and .ranges > 100'
	done
	grep 'branchy never ran' "$SHARE/chosen.log"
}

@test "a service that is stopped is no failure, but one that does not exist is" {
	succeeded stopped
	grep 'server is not running' "$SHARE/server.log"
	ended_with 1 unknown
	grep 'there is no service unknown' "$SHARE/unknown.log"
}
