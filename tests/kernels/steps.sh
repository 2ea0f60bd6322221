# shellcheck shell=dash
# What a scenario's script can call. The first command that fails ends the scenario.

export WORKLOAD_REPORT="$PWD/measured"
# A command that runs offcpu, such as as_user.
via=
offcpu=/bin/offcpu

# hold FAMILY SCENARIO [NUMBER]: starts a workload, as $target, that waits in await_start().
hold() {
	rm -f go.fifo ready.fifo
	mkfifo go.fifo ready.fifo
	WORKLOAD_HELD=1 "/workloads/$1" "$2" "${3:-0}" <go.fifo >ready.fifo &
	target=$!
	exec 7>go.fifo 8<ready.fifo
	await_ready
}

await_ready() {
	read -r _ <&8
}

release() {
	echo >&7
}

# record OPTION...: starts offcpu, and returns once its capture is live.
record() {
	local line

	mkfifo log.fifo
	$via "$offcpu" -o profile.folded -o profile.json "$@" 2>log.fifo &
	recorder=$!
	exec 9<log.fifo
	while read -r line <&9; do
		echo "$line" >>offcpu.log
		case $line in "offcpu: recording"*) return ;; esac
	done
	return 1
}

# Waits until offcpu has caught up. Reading the kernel's symbols alone takes it seconds here.
settle() {
	local idle=0

	while [ $idle -lt 4 ]; do
		sleep 0.1
		if grep -q poll "/proc/$recorder/wchan"; then idle=$((idle + 1)); else idle=0; fi
	done
}

# Waits for offcpu to end by itself.
finish() {
	cat <&9 >>offcpu.log
	wait "$recorder"
}

stop() {
	kill -TERM "$recorder"
	finish
}

# attach "FAMILY SCENARIO [NUMBER]" OPTION...: profiles a workload by its pid until it exits.
attach() {
	# shellcheck disable=SC2086
	hold $1
	shift
	record -p "$target" "$@"
	release
	wait "$target"
	finish
}

# note NAME AMOUNT: for the test to read with run.measured(NAME).
note() {
	echo "$1 $2" >>"$WORKLOAD_REPORT"
}

# set_online CPU 0|1
set_online() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

as_user() {
	/usr/bin/setpriv --reuid 1000 --regid 1000 --clear-groups "$@"
}
