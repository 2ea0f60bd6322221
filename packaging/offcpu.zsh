#compdef offcpu

local -a capture view other label

capture=(
	'*'{-p+,--pid=}'[profile these processes]:process:_sequence _pids'
	'*'{-t+,--tid=}'[profile these threads]:thread ids:'
	'(-G --cgroup)'{-G+,--cgroup=}'[profile a cgroup and those below it]:cgroup:_files -/ -W /sys/fs/cgroup'
	'(-a --all)'{-a,--all}'[profile every process and kernel thread]'
	'--tree[with -p, also the descendants that already exist]'
	'--no-children[do not follow new child processes]'
	'--no-arguments[record no arguments of any process]'
	'--user=[run the command as this user]:user:_users'
	'(-d --duration)'{-d+,--duration=}'[stop after this long]:duration:'
	'--live[redraw the summary of the last seconds]'
	'--every=[write a set of outputs each period]:duration:'
	'--keep=[delete older periods of these outputs]:duration or size:'
	'--on-stall=[write only the periods around a stall this long]:duration:'
	'(-F --frequency)'{-F+,--frequency=}'[on-CPU samples a second]:frequency:'
	'*'{-e+,--event=}'[sample these events]:event:_sequence compadd - cpu-clock cycles instructions cache-misses page-faults'
	'--threshold=[keep every wait this long, and sample shorter ones]:duration:'
	'--sampler=[how on-CPU events are opened]:kind:(auto thread cpu)'
	'--per-thread[one on-CPU event and one ring for each thread]'
	'--stack-size=[most user stack copied]:size:'
	'--buffer-size=[size of each ring]:size:'
	'--resume-hook=[where stacks are taken]:kind:(auto tracepoint kprobe none)'
)
view=(
	'*'{-o+,--output=}'[write this file, in the format of its ending]:file:_files'
	'--format=[the format of stdout]:format:(html svg folded pprof speedscope trace json txt data)'
	'--state=[show only these states]:state:_sequence compadd - running runnable sleeping uninterruptible stopped off'
	'*--thread=[show only threads with this name or tid]:glob:'
	'--min-wait=[leave out shorter waits]:duration:'
	'--max-wait=[leave out longer waits]:duration:'
	'--from=[start this long into the recording, or at a time of day]:time:'
	'--to=[end this long into the recording, or at a time of day]:time:'
	'--wakers[show the stack that ended each wait]'
	'--objects[show the lock, file or peer waited on]'
	'--critical-path[show only what the end of the command had to wait for]'
	'--hide-idle[leave out threads that are waiting for work]'
	'*--idle=[waits under this frame or on this object are idle]:glob:'
	'*--not-idle=[waits under this frame or on this object are not idle]:glob:'
	'--top=[this many findings of each kind in the summary]:count:'
	'--tasks[show goroutines instead of threads]'
	'--native[keep the frames of an interpreter]'
	'--lines[add file and line to each frame]'
	'--weight=[what the number of a stack means]:weight:(time waits)'
)
label=(
	'*--label=[tag pprof files, recordings and pushed profiles]:KEY=VALUE:'
	'--push=[send profiles to a store]:URL:'
	'--push-headers=[headers for --push, such as credentials]:file:_files'
)
other=(
	'(-v --verbose)'{-v,--verbose}'[show details]'
	'(- *)'{-h,--help}'[show the help]'
	'(- *)'{-V,--version}'[show the version]'
)

local command=record
if ((CURRENT > 2)) && [[ $words[2] == (report|diff|check) ]]; then
	command=$words[2]
	shift words
	((CURRENT--))
fi

case $command in
report)
	_arguments -s -S $view $label $other '*:recording:_files'
	;;
diff)
	_arguments -s -S $view $other \
		'(--normalise --normalize)'{--normalise,--normalize}'[scale BEFORE to the length of AFTER]' \
		':before:_files' ':after:_files'
	;;
check)
	_arguments -s $other
	;;
record)
	local dashes=$words[(i)--]
	if ((dashes < CURRENT)); then
		shift $dashes words
		((CURRENT -= dashes))
		_normal
	elif ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
		local -a commands=(
			'report:make outputs from recordings'
			'diff:compare two recordings'
			'check:say what this machine supports'
		)
		_describe command commands
	else
		_arguments -s $capture $view $label $other
	fi
	;;
esac
