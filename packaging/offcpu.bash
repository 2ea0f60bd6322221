# shellcheck shell=bash
# Completion for offcpu. Only that of a launched command needs the bash-completion package.

_offcpu_offer() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@")
}

_offcpu_files() {
	compopt -o filenames 2>/dev/null
	_offcpu_offer -f -- "$1"
}

# Completes the last item of a list with commas.
_offcpu_list() {
	local last=${2##*,}

	_offcpu_offer -P "${2%"$last"}" -W "$1" -- "$last"
}

_offcpu_ids() {
	_offcpu_list "$(compgen -G "$1" | sed 's|.*/||')" "$2"
}

_offcpu_cgroups() {
	local root=/sys/fs/cgroup/

	[[ $1 == /* ]] && root=
	compopt -o nospace 2>/dev/null
	_offcpu_offer -d -S / -- "$root$1"
	COMPREPLY=("${COMPREPLY[@]#"$root"}")
}

# Fails if the option takes no value.
_offcpu_value() {
	case $1 in
	-p | --pid) _offcpu_ids '/proc/[0-9]*' "$2" ;;
	-t | --tid) _offcpu_ids '/proc/[0-9]*/task/*' "$2" ;;
	-G | --cgroup) _offcpu_cgroups "$2" ;;
	-o | --output | --push-headers) _offcpu_files "$2" ;;
	-e | --event) _offcpu_list 'cpu-clock cycles instructions cache-misses page-faults' "$2" ;;
	--user) _offcpu_offer -u -- "$2" ;;
	--sampler) _offcpu_offer -W 'auto thread cpu' -- "$2" ;;
	--resume-hook) _offcpu_offer -W 'auto tracepoint kprobe none' -- "$2" ;;
	--format) _offcpu_offer -W 'html svg folded pprof speedscope trace json txt data' -- "$2" ;;
	--state) _offcpu_list 'running runnable sleeping uninterruptible stopped off' "$2" ;;
	--weight) _offcpu_offer -W 'time waits' -- "$2" ;;
	-d | --duration | --every | -F | --frequency | --threshold | --stack-size | --buffer-size) ;;
	--thread | --top | --min-wait | --max-wait | --from | --to | --label) ;;
	--idle | --not-idle | --keep | --on-stall | --push) ;;
	*) return 1 ;;
	esac
	return 0
}

_offcpu_options() {
	local capture='--pid --tid --cgroup --all --tree --no-children --user --duration --every
		--frequency --event --threshold --sampler --per-thread --stack-size --buffer-size
		--resume-hook --no-arguments --live --keep --on-stall'
	local view='--output --format --state --thread --min-wait --max-wait --from --to --wakers
		--objects --critical-path --hide-idle --idle --not-idle --top --lines --native --tasks --weight'
	local options='--verbose --help --version'

	case $1 in
	check) ;;
	report) options+=" $view --label --push --push-headers" ;;
	diff) options+=" $view --normalise --normalize" ;;
	*) options+=" $capture $view --label --push --push-headers" ;;
	esac
	_offcpu_offer -W "$options" -- "$2"
}

# The launched command starts at word $1.
_offcpu_command() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	elif (($1 == COMP_CWORD)); then
		_offcpu_offer -c -- "$2"
	else
		_offcpu_files "$2"
	fi
}

_offcpu() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
	local command=${COMP_WORDS[1]} at

	COMPREPLY=()
	for ((at = 1; at < COMP_CWORD; at++)); do
		if [[ ${COMP_WORDS[at]} == -- && $command != report && $command != diff ]]; then
			_offcpu_command $((at + 1)) "$word"
			return
		fi
	done

	# Bash splits --option=value into three words.
	if [[ $word == = ]]; then
		word=
	elif [[ $before == = ]]; then
		before=${COMP_WORDS[COMP_CWORD - 2]}
	fi

	if _offcpu_value "$before" "$word"; then
		return
	elif ((COMP_CWORD == 1)) && [[ $word != -* ]]; then
		_offcpu_offer -W 'report diff check' -- "$word"
	elif [[ $word != -* && ($command == report || $command == diff) ]]; then
		_offcpu_files "$word"
	else
		_offcpu_options "$command" "$word"
	fi
}

complete -F _offcpu offcpu
