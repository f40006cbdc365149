# The suite of compare that measures the command line, beside the mount, WebHDFS and Hadoop's shell.
# shellcheck shell=bash disable=SC2153 # it shares variables with compare

# Hadoop's shell and the mount each take longer than all the others together, so their first round
# stands for the rest.
run_shell() {
	local way=${2%-fs} kept=$DATA/first-$2-${SOURCE##*/}
	[[ $1 != limit ]] || way=local
	if [[ ! -s $kept || ! $way =~ hadoop|mount ]]; then
		"$HERE/shell" "$(home "$1")" "$way" "$ACTION" "$SOURCE" >"$kept" || { rm "$kept" && return 1; }
	fi
	cat "$kept"
}

# source_tree DIR COUNT: copies that many of the small files in Go's own source, in their directories.
source_tree() {
	mkdir "$1"
	(cd "$(go env GOROOT)/src" && find . -name '*.go' -size -9k | grep -x '[[:alnum:]_./-]*' | sort | sed -n "1,$2p" | xargs cp --parents --no-preserve=mode -t "$1")
}

# sprawl DIR WIDE CHAINS: makes a directory of WIDE empty files, and CHAINS of 50 directories with a file in each.
sprawl() {
	local chain level dir
	mkdir -p "$1/wide"
	(cd "$1/wide" && seq -f part-%06.0f "$2" | xargs touch)
	for ((chain = 0; chain < $3; chain++)); do
		dir=$1/deep$chain
		mkdir -p "$dir$(printf '/level%d' {1..50})"
		for level in {1..50}; do dir+=/level$level && : >"$dir/part-0"; done
		cp "$HERE/README.md" "$dir/part-0"
	done
}

shell_suite() {
	local files wide chains others=("sluice curl" "sluice mount" "hdfs hadoop-fs")
	export PAUSE
	files=$(count 500) wide=$(count 4000) chains=$(($(count 9) + 1))
	need_clusters sluice hdfs
	"$SLUICE" teragen --local --maps 1 $(($(bytes) / 100)) "$DATA/rows" >&2
	ACTION=copy SOURCE=$(echo "$DATA"/rows/part-*) contest "Putting a cold file of $(size), with one replica|Getting it" \
		run_shell "sluice dfs" "sluice distcp" "hdfs hadoop-fs" "limit dd"
	source_tree "$DATA/tree" "$files"
	ACTION=copy SOURCE=$DATA/tree contest "Putting $files source files of up to 8 KiB, with three replicas|Getting them" \
		run_shell "sluice dfs" "sluice distcp" "${others[@]}" "limit cp"
	sprawl "$DATA/sprawl" "$wide" "$chains"
	ACTION=walk SOURCE=$DATA/sprawl contest "Listing $wide files in one directory, and $chains chains of 50 directories|Adding up their size|Removing them" \
		run_shell "sluice dfs" "${others[@]}" "limit local"
}
