# Shared by the scripts in this directory.
# shellcheck shell=bash disable=SC2034 # the scripts read what is set here
set -euo pipefail
HERE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
SLUICE=${SLUICE:-${HERE%/*/*}/bin/sluice}
PEERS=${PEERS:-$HOME/.cache/sluice-peers}
JAR=$PEERS/jobs.jar
export JAVA_HOME=$PEERS/jdk21/lib/jvm SPARK_HOME=$PEERS/spark4/pyspark
export SPARK_CONF_DIR=$HERE/conf HADOOP_CONF_DIR=$HERE/conf SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=127.0.0.1
export SPARK_SCALA_VERSION=2.13 LC_ALL=C
CORES=${CORES:-$(nproc)}
read -ra OPTS <<<"${PEER_OPTS:-}"
KILLED=137 # the exit status of a run that its memory cgroup killed
CGROUP='' CLUSTER=''

# Like sluice's, fio's buffers are on huge pages. Small ones can halve a fast disk's rate.
FIO=(env GLIBC_TUNABLES=glibc.malloc.hugetlb=1 fio --iomem_align=2m --direct=1 --ioengine=libaio)

# Only the jars Hadoop needs: opening all of Spark's would add to its start-up time.
HADOOP_CP=$HERE/conf:$JAR$(printf ':%s' "$SPARK_HOME"/jars/{hadoop-client,slf4j-api,jcl-over,log4j,lz4-java,snappy-java}-*.jar)

die() { echo "${0##*/}: $*" >&2; exit 1; }

# Prints the calling script's opening comment.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2; exit 2; }

# need PROGRAM REMEDY
need() { type -P "$1" >/dev/null || die "$1 is missing: $2"; }

# Amounts of data are decimal (1G is 10^9 bytes) and amounts of memory binary (4g is 4 GiB).
data_bytes() { numfmt --from=auto "${1^^}"; }
memory_mib() { numfmt --from=iec --to-unit=1048576 "${1^^}"; }

# Sets $SCRATCH to a directory that is removed on exit. Clusters in $SCRATCH/*.cluster are stopped first.
make_scratch() {
	SCRATCH=$(mktemp -d "${TMPDIR:-/var/tmp}/peer.XXXXXX")
	trap 'remove_clusters; rm -rf "$SCRATCH"; [[ -z $CGROUP ]] || rmdir "$CGROUP"' EXIT
	trap 'exit 130' INT # or a child that handles Ctrl-C would count as one failed run
}

remove_cluster() {
	[[ ! -d $1 ]] || "$HERE/cluster" stop "$1" || true
	rm -rf "$1"
}

remove_clusters() {
	local dir
	for dir in "$SCRATCH"/*.cluster; do remove_cluster "$dir"; done
}

# use_cluster DIR: takes the cluster that the script "cluster" started there. Sets $URI, and
# $CLUSTER, whose files evict drops and whose servers measure counts.
use_cluster() {
	[[ -f $1/uri ]] || die "no cluster runs in $1; start one with $HERE/cluster"
	CLUSTER=$1 URI=$(<"$1/uri")
	export SLUICE_HOME=$1 # never the user's own profile
}

# Prints /proc/PID/$1 for each server of $CLUSTER, the NameNode first.
server_files() { [[ -z $CLUSTER ]] || sed "s|.*|/proc/&/$1|" "$CLUSTER"/namenode.pid "$CLUSTER"/datanode*.pid; }

# Prints their CPU time, with that of the containers that have ended.
server_ticks() { server_files stat | xargs -r cat | awk '{ n += $14 + $15 + $16 + $17 } END { print n + 0 }'; }

# Prints how many MiB the DataNodes of $CLUSTER take up.
stored_mib() { { du -smc "$CLUSTER"/{,cluster/}datanode*/ 2>/dev/null || true; } | awk 'END { print $1 }'; }

# await_deletion MIB: waits, for up to 20 s, until the DataNodes are back to about that size. They
# delete in the background, which would disturb the next run.
await_deletion() {
	local deadline=$((SECONDS + 20))
	while (($(stored_mib) > $1 + 64 && SECONDS < deadline)); do sleep 0.2; done
}

# Removes a path of $CLUSTER.
remove_path() { "$SLUICE" dfs --cluster "$URI" -rm -r -f -skipTrash "$1" >/dev/null; }

# client_command go|java COMMAND CLASS: sets $JOB to "sluice bench COMMAND", or to CLASS, on $CLUSTER.
client_command() {
	case $1 in
	go)
		need "$SLUICE" "run make build, or set SLUICE"
		need jq "install it"
		JOB=("$SLUICE" bench "$2" --cluster "$URI" --dir /peers --json "${OPTS[@]}")
		[[ $(<"$CLUSTER/kind") == sluice* ]] || JOB+=(--checksum crc32) # as in Bench.java
		;;
	java)
		build_jar
		JOB=("$JAVA_HOME/bin/java" -XX:+UseParallelGC -XX:+UseTransparentHugePages -Xmx1g "${OPTS[@]}" -cp "$HADOOP_CP" "$3" "$URI")
		;;
	*) usage ;;
	esac
}

# Sets $FILES to the data files of directory $1, which are those Hadoop reads, and $BYTES to their size.
list_files() {
	FILES=("$1"/[!_.]*)
	[[ -f ${FILES[0]} ]] || die "$1 is not a directory of data files"
	BYTES=$(du -bcL "${FILES[@]}" | awk 'END { print $1 }')
}

build_jar() {
	need "$JAVA_HOME/bin/javac" "run $HERE/install"
	[[ -f $JAR && -z $(find "$HERE/java" -newer "$JAR") ]] && return
	"$JAVA_HOME/bin/javac" -proc:none -nowarn -cp "$SPARK_HOME/jars/*" -d "$SCRATCH/classes" "$HERE"/java/*.java
	"$JAVA_HOME/bin/jar" cf "$JAR" -C "$SCRATCH/classes" .
}

# job_command hadoop|spark MEMORY CLASS: sets $JOB to the command that runs CLASS.
# A JVM needs about 512 MiB beside its heap.
job_command() {
	local heap=$(($(memory_mib "$2") - 512))m
	local flags=(-XX:+UseParallelGC -XX:+UseTransparentHugePages "-Xms$heap" "-Djava.io.tmpdir=$SCRATCH" "${OPTS[@]}")
	build_jar
	if [[ $1 == hadoop ]]; then
		JOB=("$JAVA_HOME/bin/java" "${flags[@]}" "-Xmx$heap" "-Dcores=$CORES" -cp "$HADOOP_CP" "$3")
	else
		JOB=("$SPARK_HOME/bin/spark-submit" --master "local[$CORES]" --driver-memory "$heap"
			--driver-java-options "${flags[*]}" --conf "spark.local.dir=$SCRATCH"
			--conf "spark.sql.warehouse.dir=$SCRATCH/warehouse" --class "$3" "$JAR")
	fi
}

# duckdb_command MEMORY: sets $JOB to a command that runs the SQL given after it.
duckdb_command() {
	need "$PEERS/duckdb/bin/duckdb" "run $HERE/install"
	JOB=("$PEERS/duckdb/bin/duckdb" -init /dev/null -batch -bail -csv -noheader -cmd "
		SET autoinstall_known_extensions = false; SET threads = $CORES;
		SET memory_limit = '$(memory_mib "$1")MiB'; SET temp_directory = '$SCRATCH/spill';
		SET preserve_insertion_order = false; ${PEER_OPTS:-}" -c)
}

# gnu_command MEMORY OUT: sets $JOB to a command that sorts the files given after it into directory OUT.
gnu_command() {
	mkdir -p "$2"
	JOB=(sort --parallel="$CORES" -S "${1^^}" -T "$SCRATCH" -o "$2/part-0" "${OPTS[@]}")
}

# sluice_command COMMAND [MEMORY]: sets $JOB to a command that takes COMMAND's arguments after it.
sluice_command() {
	need "$SLUICE" "run make build, or set SLUICE"
	JOB=("$SLUICE" "$1" --json)
	[[ -n $CLUSTER ]] || JOB+=(--local) # on a cluster it has the nodes' memory
	[[ $# == 1 || -n $CLUSTER ]] || JOB+=(--memory "$(memory_mib "$2")MiB" --scratch "$SCRATCH")
	JOB+=("${OPTS[@]}")
}

# Drops the given files or directories from the page cache; with a $CLUSTER, its files instead.
evict() {
	[[ -z $CLUSTER ]] || set -- "$CLUSTER"
	sync
	find -L "$@" -ignore_readdir_race -type f -size +64k -exec dd if={} iflag=nocache count=0 status=none \; \
		2> >(grep -v '^dd: .*No such file' >&2) # a server may be deleting
}

# Prints the directory in which to make a memory cgroup, or fails with the reason. Under cgroup v1
# it is our own group. Under v2 a group that holds processes cannot limit its children, so it is
# the nearest ancestor that can.
cgroup_parent() {
	[[ $EUID == 0 ]] || die "a memory cgroup needs root"
	local dir
	dir=$(sed -n 's|^[0-9]*:memory:|/sys/fs/cgroup/memory|p' /proc/self/cgroup)
	if [[ -z $dir ]]; then
		dir=$(sed -n 's|^0::|/sys/fs/cgroup|p' /proc/self/cgroup)
		while [[ $dir == /sys/* ]] && ! grep -sqw memory "$dir/cgroup.subtree_control"; do dir=${dir%/*}; done
	fi
	[[ $dir == /sys/fs/cgroup* && -w $dir ]] || die "no writable cgroup has the memory controller"
	echo "$dir"
}

# make_cgroup MEMORY: sets $CGROUP to a group with that much memory and no swap, removed on exit.
make_cgroup() {
	local dir limit setting
	dir=$(cgroup_parent)
	limit=$(memory_mib "$1")M
	CGROUP=$(mktemp -d "$dir/sluice-peer.XXXXXX")
	for setting in limit_in_bytes="$limit" swappiness=0 max="$limit" swap.max=0; do # two for v1, two for v2
		[[ ! -e $CGROUP/memory.${setting%=*} ]] || echo "${setting#*=}" >"$CGROUP/memory.${setting%=*}"
	done
}

# measure CMD...: runs CMD and then sync, and sets $COST to what they used. CMD's standard output
# goes to $SCRATCH/stdout. The shell supplies the times, because GNU time rounds them to 10 ms.
measure() {
	local TIMEFORMAT='%3R %3U %3S' status=0 wall user system spilled ticks
	need time "install GNU time"
	[[ -z ${CGROUP_MEMORY:-} ]] || make_cgroup "$CGROUP_MEMORY"
	sleep "${PAUSE:-5}"
	ticks=$(server_ticks)
	# shellcheck disable=SC2016 # the inner shell expands these
	{ time command time -o "$SCRATCH/rss" -f %M sh -ec '[ -z "$1" ] || echo $$ >"$1/cgroup.procs"; shift; "$@"; sync' \
		sh "$CGROUP" "$@" >"$SCRATCH/stdout" 2>&3 || status=$?; } 3>&2 2>"$SCRATCH/time"
	ticks=$(($(server_ticks) - ticks))
	if [[ -n $CGROUP ]] && grep -sq '^oom_kill [1-9]' "$CGROUP"/memory.{oom_control,events}; then
		echo "${0##*/}: ${1##*/} was killed for exceeding $CGROUP_MEMORY" >&2
		exit $KILLED
	fi
	((status == 0)) || die "${1##*/} exited with status $status"
	read -r wall user system <"$SCRATCH/time"
	COST="wall_s=$wall cpu_s=$(awk "BEGIN { printf \"%.3f\", $user + $system }") rss_mib=$(($(<"$SCRATCH/rss") / 1024))"
	[[ -z $CLUSTER ]] || COST+=" server_cpu_s=$(awk "BEGIN { print $ticks / $(getconf CLK_TCK) }")"
	spilled=$(reported spilled_bytes)
	[[ -z $spilled ]] || COST+=" spilled_mb=$((spilled / 1000000))"
}

# Mounts the cluster of $SLUICE_HOME at $MOUNT until exit. That is outside $SCRATCH, whose removal must
# never reach into the cluster.
start_mount() {
	need fusermount3 "install fuse3"
	MOUNT=$(mktemp -d)
	"$SLUICE" mount "$MOUNT" 2>"$SCRATCH/log" &
	MOUNT_PID=$!
	trap 'kill "$MOUNT_PID"; wait; rmdir "$MOUNT"; rm -rf "$SCRATCH"' EXIT
	until mountpoint -q "$MOUNT"; do
		kill -0 $MOUNT_PID || die "$(<"$SCRATCH/log")"
		sleep 0.05
	done
}

mount_ticks() { awk '{ print $14 + $15 }' "/proc/$MOUNT_PID/stat"; }

# measure_mounted CMD...: is measure, with the mount's CPU time and memory added.
measure_mounted() {
	local ticks
	ticks=$(mount_ticks)
	measure "$@"
	COST=$(awk -v ticks=$(($(mount_ticks) - ticks)) -v hz="$(getconf CLK_TCK)" -v kib="$(awk '/^VmHWM/ { print $2 }' "/proc/$MOUNT_PID/status")" '{
		split($2, cpu, "="); split($3, rss, "=")
		$2 = "cpu_s=" cpu[2] + ticks / hz; $3 = "rss_mib=" rss[2] + int(kib / 1024)
	} 1' <<<"$COST")
}

# Prints the URL of a path of $CLUSTER, to which "&op=" is still to be added.
webhdfs_url() { echo "http://$("$SLUICE" cluster status --json | jq -r '.namenodes[0].web_address')/webhdfs/v1$1?user.name=$(id -un)"; }

# Prints each number called $1 in the JSON that the measured command printed.
reported() { grep -oP "\"$1\"\s*:\s*\K\d+" "$SCRATCH/stdout" || true; }

# Prints a short digest of standard input.
digest() { sha256sum | cut -c 1-16; }
