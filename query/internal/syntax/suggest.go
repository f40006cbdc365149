package syntax

import "strings"

// Suggest returns "; did you mean NAME?" for the known name that is most like a
// mistyped one, or nothing if none is close.
func Suggest(typed string, known []string) string {
	best, limit := "", min(len(typed)/3, 2)+1
	for _, name := range known {
		if max(len(name)-len(typed), len(typed)-len(name)) >= limit || len(name) > 64 {
			continue
		}
		if d := distance(strings.ToLower(typed), strings.ToLower(name)); d < limit {
			best, limit = name, d
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}

// distance counts the bytes to add, drop, change or swap to make a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-2][j-2])
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
