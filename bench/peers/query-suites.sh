# The suites of compare that measure HiveQL and Pig Latin.
# shellcheck shell=bash disable=SC2034,SC2153 # it shares variables with compare

# A contestant is an engine, then "text", "parquet" or "cluster", which is also the directory of its declarations.
run_queries() {
	local run=("$HERE/queries" "$1" "$DATA/$2" "$MEMORY")
	[[ $2 != cluster ]] || run+=("$(home sluice)")
	if [[ $1 == spark ]]; then REQUEST=$2 CLIENTS='' once spark "${run[@]}"; else "${run[@]}"; fi
}

# Has DuckDB write the tables of $DATA/text to $DATA/parquet, and declares them there.
convert_tables() {
	local file table
	duckdb_command "$MEMORY"
	for file in "$DATA"/text/*/part-00000; do
		table=$(basename "${file%/*}")
		mkdir -p "$DATA/parquet/$table"
		"${JOB[@]}" "$(<"$DATA/text/duckdb.sql") SET preserve_insertion_order = true; COPY $table TO '$DATA/parquet/$table/0.parquet'"
		echo "CREATE VIEW $table AS FROM '$DATA/parquet/$table/0.parquet';" >>"$DATA/parquet/duckdb.sql"
	done
	sed "s#ROW FORMAT.*LOCATION '$DATA/text#STORED AS PARQUET LOCATION '$DATA/parquet#" "$DATA/text/sluice.sql" >"$DATA/parquet/sluice.sql"
}

upload_tables() {
	mkdir "$DATA/cluster"
	on_cluster sluice dfs -D dfs.replication=1 -put "$DATA/text" /text
	cp "$DATA/text/duckdb.sql" "$DATA/cluster"
	sed "s#LOCATION '$DATA#LOCATION '#" "$DATA/text/sluice.sql" >"$DATA/cluster/sluice.sql"
}

# query_contest TITLE CONTESTANT...: prints the totals, and then the median time of each query.
query_contest() {
	contest "$1" run_queries "${@:2}"
	printf '### %s: each query, in seconds\n\n' "$1"
	awk -F '\t' '
		$2 ~ /=/ && !runs[$1]++ { names[++columns] = $1 }
		{
			n = split($2, pairs, " ")
			for (i = 1; i <= n; i++) {
				if (split(pairs[i], pair, "=") != 2 || pair[1] !~ /^q[0-9]/) continue
				if (!seen[pair[1]]++) queries[++rows] = pair[1]
				for (at = runs[$1]; at > 1 && time[$1, pair[1], at - 1] > pair[2] + 0; at--) time[$1, pair[1], at] = time[$1, pair[1], at - 1]
				time[$1, pair[1], at] = pair[2] + 0
			}
		}
		END {
			for (c = 1; c <= columns; c++) { head = head " " names[c] " |"; rule = rule " ---: |" }
			print "| Query |" head "\n| --- |" rule
			for (r = 1; r <= rows; r++) {
				printf "| %d |", substr(queries[r], 2)
				for (c = 1; c <= columns; c++) {
					n = runs[names[c]]
					printf " %.3f |", (time[names[c], queries[r], int((n + 1) / 2)] + time[names[c], queries[r], int(n / 2) + 1]) / 2
				}
				print ""
			}
			print ""
		}' "$SCRATCH/runs0"
}

tpch_suite() {
	local scale
	scale=$(awk "BEGIN { print 1 / ${SHRINK:-1} }")
	export PAUSE NODE_MEMORY=$(($(memory_mib "$MEMORY") / 3))MiB
	go run -C "$HERE" ../tpch/generate "$scale" "$DATA/text"
	need_clusters sluice
	! wanted sluice || upload_tables
	query_contest "Eight TPC-H queries over text, scale $scale" "sluice "{text,cluster} {duckdb,spark}" text"
	remove_clusters
	convert_tables
	query_contest "Eight TPC-H queries over Parquet, scale $scale" {sluice,duckdb}" parquet"
}

# The question of docs/queries.md. Each engine starts from nothing but the file.
SONGS_COLUMNS='title STRING, artist STRING, user STRING, date DATE'
SONGS_SQL="SELECT artist, count(*) AS plays FROM songs WHERE date BETWEEN '2013-01-01' AND '2013-01-31' GROUP BY artist ORDER BY plays DESC LIMIT 2"
SONGS_PIG="songs = LOAD 'songs.txt' AS (title, artist, user, date); january = FILTER songs BY date MATCHES '2013-01-.*';
	artists = GROUP january BY artist; plays = FOREACH artists GENERATE group, COUNT(january) AS n;
	ranked = ORDER plays BY n DESC; top = LIMIT ranked 2; DUMP top;"

# A contestant is an engine, and for sluice a language and perhaps "cluster".
run_songs() {
	cd "$DATA" || return
	[[ ${3:-} != cluster ]] || use_cluster "$(home sluice)"
	case $1-${2:-} in
	sluice-sql)
		sluice_command sql "$MEMORY"
		JOB=("${JOB[@]/#--json/--quiet}" --warehouse "warehouse$round" -e "CREATE TABLE songs ($SONGS_COLUMNS)
			ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'; LOAD DATA LOCAL INPATH 'songs.txt' INTO TABLE songs; $SONGS_SQL")
		;;
	sluice-pig) sluice_command pig "$MEMORY" && JOB=("${JOB[@]/#--json/--quiet}" -e "$SONGS_PIG") ;;
	duckdb-)
		duckdb_command "$MEMORY"
		JOB+=("CREATE TABLE songs ($SONGS_COLUMNS); COPY songs FROM 'songs.txt' (DELIMITER '\t', HEADER false); $SONGS_SQL")
		;;
	spark-)
		job_command spark "$MEMORY" SparkSongs
		JOB+=(songs.txt "$SONGS_COLUMNS" "$SONGS_SQL")
		;;
	esac
	evict songs.txt
	measure "${JOB[@]}"
	echo "$COST digest=$(tr , '\t' <"$SCRATCH/stdout" | digest)"
}

songs_suite() {
	awk 'BEGIN {
		for (i = 0; i < 10000; i++)
			printf "Song %d\tArtist %d\tuser%d\t2013-%02d-%02d\n", i % 997, int(100 / (1 + i % 101)), i % 89, 1 + i % 3, 1 + i % 28
	}' >"$DATA/songs.txt"
	need_clusters sluice
	! wanted sluice || on_cluster sluice dfs -put "$DATA/songs.txt"
	contest "The two most played artists among 10,000 plays" run_songs "sluice "{sql,pig}{," cluster"} duckdb spark
	remove_clusters
}
