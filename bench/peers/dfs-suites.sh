# The suites of compare that measure the file system. A contestant is named for its cluster and its client.
# shellcheck shell=bash disable=SC2034,SC2153 # it shares variables with compare
DFS_SUITES=(dfs-start dfs-namenode dfs-stream dfs-replicate dfs-metadata dfs-corners dfs-small dfs-webhdfs dfs-mount dfs-shell)
FOUR_WAYS=({sluice,hdfs}" go-client" {sluice,hdfs}" java-client")
THREADS=16

count() { echo $(($1 / ${SHRINK:-1})); }
home() { echo "$SCRATCH/$1.cluster"; }

# need_clusters KIND...: starts those that are not running, and warms them up, as a JVM is slow at first.
need_clusters() {
	local kind
	for kind; do
		if wanted "$kind" && [[ ! -d $(home "$kind") ]]; then
			"$HERE/cluster" start "$(home "$kind")" "$kind" >/dev/null
			[[ $kind == sluice* ]] || PAUSE=0 "$HERE/dfsio" "$(home "$kind")" java both 2 "$(count 100000000)" 3 >/dev/null
		fi
	done
}

run_stream() {
	if [[ $1 == fio ]]; then
		"$HERE/disk" fio write "$OUT" "$(bytes)" && "$HERE/disk" fio read "$OUT"
	else
		"$HERE/dfsio" "$(home "$1")" "${2%-client}" both "$CORES" $(($(bytes) / CORES)) 1
	fi
}

run_replicate() {
	if [[ $1 == fio ]]; then # it writes three copies, and is credited with one
		"$HERE/disk" fio write "$OUT" $((3 * $(bytes))) |
			awk '{ for (i = 1; i <= NF; i++) if (split($i, kv, "=") && kv[1] ~ /^(bytes|own_mb_s)$/) $i = sprintf("%s=%.0f", kv[1], kv[2] / 3) } 1'
	elif [[ $1 == limit ]]; then
		relay_bytes
	else
		"$HERE/dfsio" "$(home "$1")" "${2%-client}" write "$CORES" $(($(bytes) / CORES)) 3
	fi
}

run_webhdfs() { "$HERE/webhdfs" "$(home "$1")" "$2" "$DATA/file"; }
run_startup() { "$HERE/startup" "$1"; }

run_nnbench() {
	[[ $1 != limit ]] || { CORNER=flat run_corner limit; return; }
	"$HERE/nnbench" "$(home "$1")" "${2%-client}" "$KIND" $THREADS "$FILES"
}

nnbench_contest() {
	local KIND=$2 FILES
	need_clusters sluice hdfs
	FILES=$(count $(($3 / 5)))
	! wanted hdfs || PAUSE=0 run_nnbench hdfs go-client >/dev/null # warms the servers up
	FILES=$(count "$3")
	contest "$FILES $1, $THREADS threads" run_nnbench "${FOUR_WAYS[@]}" "${@:4}"
}

run_mount() { "$HERE/mount" "$(home sluice)" "$2" "$ACTION" "$OPERAND"; }

mount_contests() {
	local files ways=("sluice dfs" "sluice mount")
	wanted sluice || return 0
	need_clusters sluice
	head -c "$(bytes)" /dev/urandom >"$DATA/large"
	ACTION=stream OPERAND=$DATA/large contest "Copying $(size) in, with one replica|Reading $(size), cold" run_mount "${ways[@]}"
	files=$(count 100000)
	mkdir "$DATA/many"
	(cd "$DATA/many" && seq -f part-%06.0f "$files" | xargs touch)
	(use_cluster "$(home sluice)" && "$SLUICE" dfs -put -d -t 64 "$DATA/many" /many >&2)
	ACTION=list OPERAND=/many contest "A long listing of $files files" run_mount "${ways[@]}"
	remove_cluster "$(home sluice)"
}

dfs_suite() {
	local kind
	export PAUSE
	case $1 in
	dfs-stream)
		need_clusters sluice hdfs
		contest "Writing $(size) with one replica|Reading $(size), cold" run_stream "${FOUR_WAYS[@]}" fio
		;;
	dfs-replicate)
		need_clusters sluice sluice-tcp hdfs hdfs-encrypted
		go build -C "$HERE" -o "$DATA" ./relay
		contest "Writing $(size) with three replicas" run_replicate \
			"${FOUR_WAYS[@]}" "hdfs-encrypted java-client" "limit quic" "sluice-tcp go-client" "fio three-copies"
		for kind in sluice-tcp hdfs-encrypted; do remove_cluster "$(home $kind)"; done
		;;
	dfs-webhdfs)
		need_clusters sluice
		head -c "$(bytes)" /dev/urandom >"$DATA/file"
		contest "Uploading $(size) with one replica|Downloading $(size)" run_webhdfs "sluice dfs" "sluice curl"
		;;
	dfs-mount) mount_contests ;;
	dfs-metadata) nnbench_contest "empty files" empty 20000 limit ;;
	dfs-small) RUNS=${SMALL_RUNS:-1} nnbench_contest "files of 4 KiB with three replicas" small 10000 ;;
	dfs-start) contest "Starting a new cluster of three DataNodes" run_startup sluice hdfs ;;
	dfs-corners) corner_contests ;;
	dfs-namenode) many_files ;;
	esac
}
