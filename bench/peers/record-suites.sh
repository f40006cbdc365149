# The suites of compare that measure jobs in one process on real text, and TeraSort at three sizes.
# shellcheck shell=bash disable=SC2034,SC2153 # it shares variables with compare

# Prints the tar archive whose text the inputs are made of.
corpus_archive() {
	local archive=${CORPUS:-$PEERS/linux-source.tar.xz}
	if [[ -z ${CORPUS:-} && ! -f $archive ]]; then
		need apt-get "set CORPUS to a .tar.xz of at least $(size) of text"
		(cd "$SCRATCH" && apt-get download "$(apt-cache depends linux-source | awk '/Depends/ { print $2; exit }')") >&2
		dpkg-deb --fsys-tarfile "$SCRATCH"/linux-source*.deb | tar -xO --wildcards '*.tar.xz' >"$SCRATCH/archive"
		mv "$SCRATCH/archive" "$archive"
	fi
	xz -dc "$archive" || (($? == 141)) # its reader stops early
}

run_records() { "$HERE/records" "$1" "$MEMORY" "$OUT" "${WORK[@]}"; }

# records_contest TITLE PEERS WORK INPUT [ARGUMENT]
records_contest() {
	local peers
	read -ra peers <<<"$2"
	WORK=("$3" "$DATA/$4" "${@:5}")
	contest "$1" run_records sluice "${peers[@]}" limit
}

records_suite() {
	local pattern half
	half=$(human $(($(bytes) / 2)))
	export TYPEDSORT=$DATA/typedsort
	CGO_ENABLED=0 go build -C "$HERE" -o "$DATA" ./corpus ./typedsort
	corpus_archive | "$DATA/corpus" "$(bytes)" "$DATA"
	records_contest "Sorting $(size) of source" "sluice-go duckdb gnu" sort source
	records_contest "Sorting $(size) of source in gzip files" duckdb sort gzip
	records_contest "Sorting $half of source in files of 4 KiB" "duckdb gnu" sort tiny
	records_contest "Sorting $half of words" duckdb sort words
	records_contest "Sorting $(size) of long URLs" "sluice-streaming duckdb gnu" sort urls
	records_contest "Sorting $(size) of lines from 10 B to 1 MB" "duckdb gnu" sort long
	records_contest "Sorting $(size) in which nine lines of ten are the same" "duckdb gnu" sort skewed
	records_contest "WordCount of $(size) of source" duckdb wordcount source
	records_contest "WordCount of $(size) of long URLs" duckdb wordcount urls
	for pattern in '[a-z_]+_lock\b' '(?i)copyright' '\b[0-9a-f]{8}\b'; do
		records_contest "Grep of $(size) of source for \`$pattern\`" "duckdb gnu" grep source "$pattern"
	done
	records_contest "Joining $(size) of words' uses with the distinct words" duckdb join uses "$DATA/names"
}

# Sorts $(bytes) and prints a row of the table, or why not.
scale_row() {
	local free made sorted
	free=$(df -B 1 --output=avail "$DATA" | tail -n 1)
	# The output takes the place of the spills, one reducer after another.
	if ((free < $(bytes) * 9 / 4)); then
		echo "| $(size) | skipped: only $(human "$free") are free |"
		return
	fi
	made=$("$SLUICE" teragen --local --json --quiet $(($(bytes) / 100)) "$DATA/in" | jq -r .checksum)
	sluice_command terasort "$MEMORY"
	evict "$DATA/in"
	measure "${JOB[@]}" --compress none "$DATA/in" "$OUT"
	sorted="$COST runs=$(reported runs)"
	rm -rf "$DATA/in"
	[[ $("$SLUICE" teravalidate --local --json --quiet "$OUT" | jq -r .checksum) == "$made" ]] || die "the sort of $(size) is wrong"
	awk -v size="$(size)" -v bytes="$(bytes)" -v copy="$("$HERE/records" limit "$MEMORY" "$DATA/copy" sort "$OUT")" '{
		for (i = 1; i <= NF; i++) { split($i, pair, "="); v[pair[1]] = pair[2] }
		sub(/.*wall_s=/, "", copy)
		printf "| %s | %.2f | %.2f | %.2f | %d | %d | %.2f | %.2f |\n", size, v["wall_s"], v["cpu_s"], v["cpu_s"] * 1e9 / bytes,
			v["rss_mib"], v["runs"], v["spilled_mb"] * 1e6 / bytes, 2 * copy
	}' <<<"$sorted"
	rm -rf "$OUT" "$DATA/copy"
}

scale_terasort_suite() {
	local SIZE
	need jq "install it"
	printf '### TeraSort by size, in %s MiB\n\n' "$(memory_mib "$MEMORY")"
	echo "| Input | Wall s | CPU s | CPU s/GB | Peak RSS MiB | Runs | Spilled / input | limit: two bare copies, s |"
	echo "| ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: |"
	for SIZE in 1G 10G 25G; do scale_row; done
	echo
}
