# The suites of compare in which many clients write at once, or wait for every record.
# shellcheck shell=bash disable=SC2034,SC2153 # it shares variables with compare
WRITE_SUITES=(writes-crowd writes-logs)
CROWD=200 RECORD=4096

# relay STREAMS MESSAGES SIZE WINDOW: measures the program of that name.
relay() {
	measure "$DATA/relay" "$@"
	echo "$(<"$SCRATCH/stdout") $COST"
}

# Relays the suite's input on a stream for each core, in the client's packets and window.
relay_bytes() { relay "$CORES" $((($(bytes) / CORES + 1048575) / 1048576)) 1048576 7; }

# Prints the most memory that a DataNode of $CLUSTER has had since the last call.
datanode_peak() {
	local file
	server_files status | tail -n +2 | xargs cat | awk '/^VmHWM/ && $2 > most { most = $2 } END { printf "datanode_mib=%d", most / 1024 }'
	for file in $(server_files clear_refs); do echo 5 >"$file"; done
}

run_crowd() {
	local cost
	[[ $1 != limit ]] || { relay_bytes; return; }
	use_cluster "$(home "$1")"
	datanode_peak >/dev/null
	cost=$("$HERE/dfsio" "$CLUSTER" "${2%-client}" write $CROWD $(($(bytes) / CROWD)) 3) && echo "$cost $(datanode_peak)"
}

run_logs() {
	case $2 in
	quic) relay "$WRITERS" "$RECORDS" $RECORD 1 ;;
	fio) # a job for each replica, which syncs a record of every writer at once
		measure "${FIO[@]}" --ioengine=psync --name=log --directory="$DATA" --numjobs=3 --rw=write --overwrite=1 --fdatasync=1 \
			--bs=$((WRITERS * RECORD)) --size=$((WRITERS * RECORDS * RECORD)) --group_reporting --output-format=json || return
		echo "write_per_s=$(jq ".jobs[0].write.iops * $WRITERS / 3 | round" "$SCRATCH/stdout") $COST"
		;;
	*)
		use_cluster "$(home "$1")"
		remove_path /peers
		measure "$DATA/appends" "$URI" "$WAIT" "$WRITERS" "$RECORDS" $RECORD
		remove_path /peers
		echo "$(<"$SCRATCH/stdout") $COST"
		;;
	esac
}

write_suite() {
	local setting WAIT WRITERS RECORDS limits
	export PAUSE
	go build -C "$HERE" -o "$DATA" ./relay ./appends
	need_clusters sluice hdfs
	if [[ $1 == writes-crowd ]]; then
		contest "Writing $(size) with three replicas, in $CROWD files at once" run_crowd {sluice,hdfs}" go-client" "limit quic"
		return
	fi
	! wanted hdfs || (WAIT=hflush WRITERS=16 RECORDS=$(count 500) run_logs hdfs go-client >/dev/null) # warms the servers up
	for setting in hflush:{1:1000,16:200} hsync:{1:300,16:60}; do
		IFS=: read -r WAIT WRITERS RECORDS <<<"$setting"
		RECORDS=$(count "$RECORDS") limits=("limit quic")
		[[ $WAIT == hflush ]] || limits+=("limit fio")
		contest "$RECORDS records of 4 KiB a writer, each with three replicas and $WAIT, $WRITERS at a time" run_logs \
			{sluice,hdfs}" go-client" "${limits[@]}"
	done
}
