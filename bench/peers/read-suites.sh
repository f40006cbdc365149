# The suite of compare that reads pieces of files at random, whole files, and tiny ones.
# shellcheck shell=bash disable=SC2034,SC2153 # it shares variables with compare

# keep_files KIND DIR FILES SIZE: writes what "bench dfsio --only read" expects, with one replica.
keep_files() (
	use_cluster "$(home "$1")"
	client_command go dfsio
	"${JOB[@]}" --dir "$2" --only write --files "$3" --size "$4" --replication 1 >/dev/null
)

random_reads() { "$HERE/reads" "$1" "$2" 2 $(($(bytes) / 2)) "$REQUEST" "$READS" "$CLIENTS"; }

# once NAME CMD...: runs CMD in the first round, and repeats its line in the others.
once() {
	local line=$DATA/once-$1-$REQUEST-$CLIENTS
	[[ -s $line ]] || "${@:2}" >"$line" || return
	cat "$line"
}

run_reads() {
	case $2 in
	fio | bare) random_reads "$DATA/copies" "$2" ;;
	go-client) random_reads "$(home "$1")" go ;;
	cached) CACHED=1 once cached random_reads "$(home "$1")" go ;; # the run before it read the same pieces
	*) once "$1-$2" random_reads "$(home "$1")" "${2%-client}" ;;
	esac
}

# run_whole KIND CLIENT: reads the files in $KEPT. The limits read as many bytes, in pieces.
run_whole() {
	if [[ $1 == limit ]]; then
		run_reads "$@"
		return
	fi
	use_cluster "$(home "$1")"
	client_command go dfsio
	[[ $KEPT == /tiny ]] || evict
	measure "${JOB[@]}" --dir "$KEPT" --only read --keep --clients "$CLIENTS"
	if [[ $KEPT == /tiny ]]; then
		echo "read_per_s=$(reported requests_per_s) $COST"
	else
		echo "bytes=$(bytes) own_mb_s=$(($(reported bytes_per_s) / 1000000)) $COST"
	fi
}

read_suite() {
	local kind kinds=() setting REQUEST READS CLIENTS KEPT
	export PAUSE READAT=$DATA/readat
	go build -C "$HERE" -o "$READAT" ./readat
	need_clusters sluice hdfs
	for kind in sluice hdfs; do ! wanted $kind || kinds+=("$kind"); done
	for kind in "${kinds[@]}"; do
		keep_files "$kind" /reads 2 $(($(bytes) / 2))
		keep_files "$kind" /tiny "$(count 1000)" 1000
		[[ -d $DATA/copies ]] || on_cluster "$kind" dfs -get /reads/sluice-dfsio "$DATA/copies"
	done
	! wanted hdfs || REQUEST=4096 READS=$(count 20000) CLIENTS=16 random_reads "$(home hdfs)" go >/dev/null # warms the servers up

	for setting in 4096x{1x2000,16x6000,200x6000} 1048576x{1x300,16x600,200x600}; do
		IFS=x read -r REQUEST CLIENTS READS <<<"$setting"
		READS=$(count "$READS")
		contest "$READS random reads of $((REQUEST / 1024)) KiB from $(size), $CLIENTS at a time" run_reads \
			{sluice,hdfs}" go-client" "hdfs cached" {sluice,hdfs}" java-client" "sluice "{webhdfs,mount} "limit "{bare,fio}
	done
	KEPT=/reads REQUEST=1048576 READS=$(($(bytes) / 2 >> 20 << 1)) CLIENTS=4
	contest "Streaming two cold files of $(size) in all" run_whole {sluice,hdfs}" go-client" "limit "{bare,fio}
	KEPT=/tiny REQUEST=4096 READS=$(count 1000)
	for CLIENTS in 1 16 200; do
		contest "Opening and reading $READS files of 1 KB, $CLIENTS at a time" run_whole {sluice,hdfs}" go-client" "limit bare"
	done
	for kind in "${kinds[@]}"; do (use_cluster "$(home "$kind")" && remove_path /reads && remove_path /tiny); done
}
