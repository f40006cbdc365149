# The suites of compare that take the NameNode to its extremes.
# shellcheck shell=bash disable=SC2034,SC2153 # it shares variables with compare

# run_corner CONTESTANT: takes $FILES files of the shape $CORNER.
run_corner() {
	local place=$DATA
	[[ -x $DATA/corners ]] || go build -C "$HERE" -o "$DATA/corners" ./corners
	[[ $1 == limit ]] || { use_cluster "$(home "$1")" && place=$URI; }
	measure "$DATA/corners" "$CORNER" "$FILES" "$place"
	echo "$(<"$SCRATCH/stdout")$COST"
}

# corner_contest SHAPE FILES TITLE
corner_contest() {
	local CORNER=$1 FILES
	FILES=$(count $(($2 / 2)))
	! wanted hdfs || (PAUSE=0 run_corner hdfs >/dev/null) # warms the server up
	FILES=$(count "$2")
	contest "$FILES empty files $3" run_corner sluice hdfs limit
}

corner_contests() {
	need_clusters sluice hdfs
	corner_contest crowd 20000 "from 200 clients, each with its own connection"
	corner_contest deep 4000 "300 directories deep, 16 threads"
	corner_contest wide 50000 "in one directory, in random order, 16 threads"
}

many_files() {
	local files
	wanted sluice || return 0
	files=$(count 10000000)
	"$HERE/cluster" start "$(home many)" sluice >/dev/null
	"$HERE/cluster" stop "$(home many)"
	go run -C "$HERE" ./manyfiles "$(realpath "$SLUICE")" "$(realpath "$(home many)")/cluster" "$files" "$RUNS" \
		>"$SCRATCH/runs" || printf 'sluice\tfailed\n' >>"$SCRATCH/runs"
	table "sluice's NameNode with $files files of one block" "$SCRATCH/runs"
	remove_cluster "$(home many)"
}
