# Shared by the checks. It makes $SCRATCH, and on exit stops the clusters there and removes it.
# shellcheck shell=bash disable=SC2034 # the checks read what is set here
INTEROP=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
. "$INTEROP/../../bench/peers/lib.sh"
need "$SLUICE" "run make build, or set SLUICE"
need jq "install it"
SLUICE=$(realpath "$(type -P "$SLUICE")")
export SLUICE
SKIPPED=77 CLEANUPS=()
make_scratch
export SLUICE_HOME=$SCRATCH/sluice.cluster # never the user's own
unset HADOOP_USER_NAME HADOOP_TOKEN_FILE_LOCATION SLUICE_TOKEN_FILE

skip() { echo "${0##*/}: skipped: $*" >&2; exit $SKIPPED; }

# at_exit FUNCTION: has it called before the clusters stop, the latest first.
at_exit() { CLEANUPS=("$1" "${CLEANUPS[@]}"); }

# A client may swallow the refusal of a call, so the daemons' logs are searched for those.
all_calls_were_known() { ! grep -sh 'does not know' "$SCRATCH"/*.cluster/cluster/*/log >&2; }

finish() {
	local status=$? cleanup
	for cleanup in "${CLEANUPS[@]}"; do "$cleanup" || true; done
	all_calls_were_known || status=1
	remove_clusters
	rm -rf "$SCRATCH"
	exit $status
}
trap finish EXIT
trap 'exit 143' TERM

# start_cluster [FLAG...]: runs "sluice cluster start" on a loopback address of its own. Sets $ADDRESS,
# and $URI, which with several NameNodes is a list that only sluice takes.
start_cluster() {
	ADDRESS=127.77.$((RANDOM % 256)).$((RANDOM % 150 + 100))
	mkdir -p "$SLUICE_HOME"
	echo sluice >"$SLUICE_HOME/kind" # by which it is stopped
	URI=$("$SLUICE" cluster start --address "$ADDRESS" --json "$@" | jq -r .hdfs_uri)
}

# start_hdfs: runs a real HDFS, and sets $HDFS_URI.
start_hdfs() { HDFS_URI=$("$HERE/cluster" start "$SCRATCH/hdfs.cluster" hdfs); }

# cluster_status FILTER: prints what a jq filter picks from "sluice cluster status --json".
cluster_status() { "$SLUICE" cluster status --json | jq -r "$1"; }

# The flags under which a JVM that does little work ends soonest, and asks no name server.
BRIEF_JVM=(-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData "-Djava.io.tmpdir=$SCRATCH" -Djdk.net.hosts.file=/etc/hosts)

# hadoop_java CLASS|FILE.java ARG...: runs it with Hadoop's client, and the settings in $HADOOP_CONF_DIR.
hadoop_java() {
	need "$JAVA_HOME/bin/java" "run $HERE/install"
	LC_ALL=C.UTF-8 "$JAVA_HOME/bin/java" "${BRIEF_JVM[@]}" -cp "$HADOOP_CONF_DIR:$HADOOP_CP" "$@"
}

# use_hadoop_conf [FLAG...]: points Hadoop's clients at hdfs://sluice, with "sluice cluster hadoop-conf".
use_hadoop_conf() {
	export HADOOP_CONF_DIR=$SCRATCH/hadoop-conf
	"$SLUICE" cluster hadoop-conf "$HADOOP_CONF_DIR" "$@" >/dev/null
}

# spread_nodes: gives each DataNode an address of its own, so that clients take them for as many hosts.
spread_nodes() {
	local config host=0
	"$SLUICE" cluster stop >/dev/null
	for config in "$SLUICE_HOME"/cluster/datanode-*/config.toml; do
		sed -i -E "/^[a-z_]*listen =/s/$ADDRESS/${ADDRESS%.*}.$((++host))/" "$config"
	done
	"$SLUICE" cluster start >/dev/null
}
