# The suites of compare that measure jobs on a cluster of three nodes, which have $MEMORY in all.
# shellcheck shell=bash disable=SC2034,SC2153 # it shares variables with compare
JOB_SUITES=(jobs-terasort-1gb jobs-terasort-10gb jobs-scheduling jobs-user-code)

on_cluster() { SLUICE_HOME=$(home "$1") "$SLUICE" "${@:2}" --cluster "$(<"$(home "$1")/uri")" >&2; }

run_cluster_terasort() {
	if [[ $2 == embedded ]]; then
		run_terasort sluice
	else
		"$HERE/terasort" "$1" /teragen /sorted "$MEMORY" "$(home "$3")"
	fi
}

# A contestant is "sluice" or "program", then "embedded" or "cluster", then a command's arguments.
run_job() {
	local sluice=$SLUICE place=$DATA
	[[ $1 == sluice ]] || sluice=$SCRATCH/program
	[[ $2 == embedded ]] || place=$(home sluice)
	SLUICE=$sluice "$HERE/job" "$place" "$MEMORY" "${@:3}"
}

job_suite() {
	local kind streaming="streaming -input text -output out -mapper cat -reducer cat"
	export NODE_MEMORY=$(($(memory_mib "$MEMORY") / 3))MiB
	need_clusters sluice
	case $1 in
	jobs-terasort-*)
		! wanted hadoop && ! wanted spark || ONLY=hdfs need_clusters hdfs
		for kind in sluice hdfs; do
			[[ ! -d $(home $kind) ]] || on_cluster $kind teragen --replication 1 $(($(bytes) / 100)) /teragen
		done
		teragen
		contest "TeraSort on a cluster, $(terms)" run_cluster_terasort "sluice on sluice" "sluice embedded" {hadoop,spark}" on hdfs"
		;;
	jobs-scheduling)
		echo "to be or not to be" | on_cluster sluice dfs -put - line
		PAUSE=1 RUNS=$((3 * RUNS)) contest "Small tasks" run_job "sluice cluster wordcount line out" "sluice cluster pi 20000 1"
		;;
	jobs-user-code)
		# Any other build is sent to the nodes and run in child processes, as a user's program is.
		CGO_ENABLED=0 go build -C "$HERE" -trimpath -pgo=auto -ldflags=-buildid=program -o "$(realpath "$SCRATCH")/program" ../../tools/sluice
		zipftext
		on_cluster sluice dfs -D dfs.replication=1 -put "$DATA/text" text
		on_cluster sluice teragen --replication 1 $(($(bytes) / 100)) teragen
		export PAUSE=${PAUSE:-3}
		contest "Streaming, $(terms)" run_job "sluice "{cluster,embedded}" "{"sort text out","$streaming"}
		ONLY='' contest "A user's program, $(terms)" run_job {sluice,program}" cluster wordcount text out" {sluice,program}" cluster terasort teragen out"
		;;
	esac
	remove_clusters
}
