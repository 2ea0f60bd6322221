# shellcheck shell=bash
# Shared by the scripts that install, build and run. They source it from the top of the checkout.

: "${BUILD:=build}" "${MAKE:=make}"

# Runs make on every CPU, unless a parent make already hands out jobs.
build() {
	local jobs=()

	[[ ${MAKEFLAGS:-} == *-j* ]] || jobs=("-j$(nproc)")
	"$MAKE" --no-print-directory "${jobs[@]}" BUILD="$BUILD" "$@"
}

install_node_modules() {
	[[ node_modules/.package-lock.json -nt package-lock.json ]] ||
		npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
}

# What root makes under sudo would otherwise break the user's next plain `make`.
return_files_to_user() {
	local path

	[[ $EUID == 0 && -n ${SUDO_UID:-} ]] || return 0
	for path in "$BUILD" node_modules; do
		[[ -e $path && $(realpath "$path") == "$(pwd -P)"/* ]] || continue
		chown -R -h --from=0 "$SUDO_UID:${SUDO_GID:-}" "$path"
	done
}
trap return_files_to_user EXIT
