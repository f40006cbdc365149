# Condenses the tables that table.awk prints into one, in which each of sluice's rows stands beside
# its best peer and its tightest limit. A peer with the same client is preferred to any other.

BEGIN { FS = " *\\| *" }

/^### / { finish(); title = substr($0, 5) }
/^\| Contestant / { choose_measure(); next }
/^\| / && !/^\| ---/ && wall { name[++rows] = $2; figure[rows] = $(rate ? rate : wall) }
END { finish() }

# A table with one rate of operations is judged by that, and any other by its wall time.
function choose_measure(i, rates) {
	for (i = 3; i < NF; i++) {
		if ($i == "Wall s") wall = i
		if ($i ~ /^[A-Z][a-z]+\/s$/) { rates++; rate = i }
	}
	if (rates != 1) rate = 0
	unit = rate ? "/s" : " s"
}

function speed(row) { return figure[row] + 0 == 0 ? 0 : rate ? figure[row] : 1 / figure[row] }
function client(row, words) { split(name[row], words, " "); return words[2] }
function is_limit(row) { return name[row] ~ /^(limit|fio)/ }

function best_peer(row, r, best, alike) {
	for (r = 1; r <= rows; r++) {
		if (name[r] ~ /^sluice/ || is_limit(r) || !speed(r)) continue
		if (!best || speed(r) > speed(best)) best = r
		if (client(r) != "" && client(r) == client(row) && (!alike || speed(r) > speed(alike))) alike = r
	}
	return alike ? alike : best
}

function finish(r, peer, limit, label) {
	for (r = 1; r <= rows; r++)
		if (is_limit(r) && speed(r) && (!limit || speed(r) < speed(limit))) limit = r
	for (r = 1; r <= rows; r++) {
		if (name[r] !~ /^sluice/ || !speed(r) || !((peer = best_peer(r)) || limit)) continue
		if (!printed++) {
			print "### Scoreboard\n\n| Work | sluice | Best peer | Lead | Limit | Of the limit |"
			print "| --- | ---: | ---: | ---: | ---: | ---: |"
		}
		label = substr(name[r], 8)
		printf "| %s%s | %s%s |", title, label == "" ? "" : ": " label, figure[r], unit
		printf "%s |", peer ? sprintf(" %s %s%s | %.2fx", name[peer], figure[peer], unit, speed(r) / speed(peer)) : " |"
		label = name[limit]
		sub(/^limit ?/, "", label)
		print (limit ? sprintf(" %s%s%s | %.0f%%", label == "" ? "" : label " ", figure[limit], unit, 100 * speed(r) / speed(limit)) : " |") " |"
	}
	rows = wall = rate = 0
}
