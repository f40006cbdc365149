# Shared by the scripts in this directory, which run at the top of the source tree.
# shellcheck shell=bash
set -euo pipefail
shopt -s inherit_errexit nullglob
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
umask 022
export LC_ALL=C CGO_ENABLED=0
GO=${GO:-go}
PACKAGING=tools/packaging
MANIFEST=share/doc/sluice/installed-files
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT

die() { echo "${0##*/}: $*" >&2; exit 1; }

# built FIELD [PROGRAM]: prints a field of "sluice version --json", or nothing if it is not known.
built() { "${2:-bin/sluice}" version --json | sed -n "s/.*\"$1\": *\"\([^\"]*\)\".*/\1/p"; }

# stage_shared DIR: writes the files under a prefix that are the same on every architecture.
stage_shared() {
	local share=$1/share
	mkdir -p "$share"/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,man/man1,doc/sluice}
	bin/sluice completion bash >"$share/bash-completion/completions/sluice"
	bin/sluice completion zsh >"$share/zsh/site-functions/_sluice"
	bin/sluice completion fish >"$share/fish/vendor_completions.d/sluice.fish"
	"$GO" run -trimpath "./$PACKAGING/manpages" "$share/man/man1" "$(built version)" "$(built commit_time | cut -dT -f1)"
	cp -R --no-preserve=mode LICENSE README.md BENCHMARKS.md CHANGELOG.md docs "$share/doc/sluice"
}

# stage_program DIR PREFIX PROGRAM: adds a program that will be in PREFIX/bin, its units and its licences.
stage_program() {
	local unit text
	install -D "$3" "$1/bin/sluice"
	mkdir -p "$1/lib/systemd/system"
	for unit in "$PACKAGING"/systemd/*.service; do
		text=$(<"$unit")
		printf '%s\n' "${text/\/usr\/bin\/sluice/"$(unit_word "$2/bin/sluice")"}" >"$1/lib/systemd/system/${unit##*/}"
	done
	licences "$("$GO" version -m "$3" | sed -n 's/.*\tGOARCH=//p')" >"$1/share/doc/sluice/THIRD-PARTY-LICENSES"
}

# stage_manifest DIR: lists the files under a prefix, itself included, for whoever removes them.
stage_manifest() {
	touch "$1/$MANIFEST"
	find "$1" -type f -printf '%P\n' | sort -o "$1/$MANIFEST"
}

unit_word() {
	local word=${1//%/%%}
	if [[ $word == *' '* ]]; then echo "\"$word\""; else echo "$word"; fi
}

# licences ARCH: prints the terms of all the code that is linked in. A package may have terms
# of its own, so each directory from it up to its module's is searched.
licences() {
	local module inside root dir file
	echo "sluice contains the Go standard library and the modules below, unchanged."
	echo "'go mod download MODULE@VERSION' fetches the source of each."
	# A distribution's Go has no LICENSE in its GOROOT.
	echo "The standard library, of $("$GO" env GOVERSION), is under the same terms as golang.org/x/sys."
	GOARCH=$1 "$GO" list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}	{{$.Dir}}	{{slice $.ImportPath (len .Path)}}{{end}}{{end}}' ./tools/sluice |
		while IFS=$'\t' read -r module dir inside; do
			root=${dir%"$inside"} # go list does not say where a vendored module is
			[[ $(licence_files "$root") ]] || die "$module has no licence, and cannot be distributed"
			for (( ; ${#dir} >= ${#root}; )); do
				licence_files "$dir" | while read -r file; do printf '%s\t%s\n' "$module ${file#"$root"/}" "$file"; done
				dir=${dir%/*}
			done
		done | sort -u | while IFS=$'\t' read -r module file; do printf '\n======== %s\n\n' "$module" && cat "$file"; done
}

licence_files() {
	find "$1" -maxdepth 1 -type f -regextype posix-extended -iregex '.*/((un)?licen[cs]e|copying|notice|patents)[^/]*' ! -name '*.go'
}
