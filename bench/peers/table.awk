# Turns runs, one "CONTESTANT<TAB>key=value..." line each, into a Markdown table. A run that did not
# finish has "killed" or "failed" in place of its values. Exits 1 if a run failed, if two digests
# differ or if a run exceeded its RSS limit.

BEGIN {
	FS = "\t"
	columns = split("wall_s range cpu_s server_cpu_s cpu_s_gb rss_mib rss_limit_mib spilled_mb mb_s own_mb_s " \
		"create_per_s list_per_s stat_per_s rename_per_s delete_per_s write_per_s read_per_s " \
		"ls_ms namenode_mib datanode_mib bytes_per_file peak_bytes_per_file pause_ms ratio", keys, " ")
	split("Wall s|Range s|CPU s|Server CPU s|All CPU s/GB|Peak RSS MiB|RSS limit MiB|Spilled MB|MB/s|MB/s by its own clock|" \
		"Creates/s|Listed/s|Stats/s|Renames/s|Deletes/s|Writes/s|Reads/s|" \
		"`-ls /` ms|NameNode RSS MiB|DataNode RSS MiB|RSS bytes a file|Peak bytes a file|Longest pause ms|Wall / sluice's", titles, "|")
}

!runs[$1]++ { names[++rows] = $1 }
$2 == "failed" { bad = 1 }
$2 !~ /=/ { lost[$1]++; fate[$1] = $2; next }
{
	n = ++finished[$1]
	for (i = split($2, pairs, " "); i > 0; i--) {
		split(pairs[i], pair, "=")
		if (pair[1] != "digest") insert($1 SUBSEP pair[1], n, pair[2] + 0)
		else if (!digests[pair[2]]++) results++
	}
}

# Adds the nth value to a series, keeping it in order.
function insert(series, n, x) {
	for (; n > 1 && value[series, n - 1] > x; n--) value[series, n] = value[series, n - 1]
	value[series, n] = x
}

function median(name, key, n) {
	n = finished[name]
	return (value[name, key, int((n + 1) / 2)] + value[name, key, int(n / 2) + 1]) / 2
}

function has(name, key) { return (name, key, 1) in value }

function cell(name, key, n, peak) {
	n = finished[name]
	if (lost[name]) return key == "wall_s" ? fate[name] " in " lost[name] " of " runs[name] " runs" : ""
	if (key == "range") return sprintf("%.3f-%.3f", value[name, "wall_s", 1], value[name, "wall_s", n])
	if (key == "mb_s" && has(name, "bytes")) return sprintf("%.0f", median(name, "bytes") / 1e6 / median(name, "wall_s"))
	if (key == "cpu_s_gb" && has(name, "bytes") && has(name, "server_cpu_s"))
		return sprintf("%.2f", (median(name, "cpu_s") + median(name, "server_cpu_s")) * 1e9 / median(name, "bytes"))
	if (key == "ratio") {
		if (names[1] !~ /^sluice/ || lost[names[1]]) return ""
		return sprintf("%.2f", median(name, "wall_s") / median(names[1], "wall_s"))
	}
	if (!has(name, key)) return ""
	peak = value[name, "rss_mib", n]
	if (key == "rss_mib") return peak
	if (key == "rss_limit_mib" && peak > median(name, key)) {
		bad = 1
		return median(name, key) ", exceeded"
	}
	return sprintf(key ~ /(wall|cpu)_s$/ ? "%.3f" : "%.0f", median(name, key))
}

END {
	if (!rows) exit
	head = "| Contestant |"
	rule = "| --- |"
	for (c = 1; c <= columns; c++) {
		filled = ""
		for (r = 1; r <= rows; r++) filled = filled cell(names[r], keys[c])
		if (filled == "") continue
		head = head " " titles[c] " |"
		rule = rule " ---: |"
		for (r = 1; r <= rows; r++) line[r] = line[r] " " cell(names[r], keys[c]) " |"
	}
	printf "### %s\n\n%s\n%s\n", title, head, rule
	for (r = 1; r <= rows; r++) print "| " names[r] " |" line[r]
	if (results > 1) print "\n**The outputs differ.**"
	print ""
	exit bad || results > 1
}
