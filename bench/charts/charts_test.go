package main

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const page = `
| Old | Wall s |
| --- | ---: |
| stale | 9 |

| Contestant | CPU s | Wall s |
| --- | ---: | ---: |
| sluice <&> | 1 | **1,200.5** |
| killed | 2 | |
| peer | 3 | 2401 s |

![Sorting](sort.svg "Wall s")
`

func TestAChartIsDrawnFromTheTableBeforeIt(t *testing.T) {
	charts, err := chartsOf(page)
	want := []bar{{"sluice <&>", "1,200.5", 1200.5}, {"peer", "2401 s", 2401}}
	if err != nil || len(charts) != 1 || !slices.Equal(charts[0].bars, want) {
		t.Fatalf("chartsOf = %v, %v", charts, err)
	}
	var drawn struct {
		Texts []string `xml:"text"`
		Rects []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal(charts[0].svg(), &drawn); err != nil {
		t.Fatal(err)
	}
	if drawn.Texts[1] != "sluice <&>" || drawn.Rects[1].Width != "190" || drawn.Rects[2].Width != "380" {
		t.Errorf("drew %v", drawn)
	}
	if _, err := chartsOf(strings.Replace(page, `"Wall s"`, `"MB/s"`, 1)); err == nil || !strings.Contains(err.Error(), `line 12: the table before the chart has no column "MB/s"`) {
		t.Errorf("with an unknown column: %v", err)
	}
}

func TestThePublishedChartsShowThePublishedFigures(t *testing.T) {
	const root = "../.."
	text, err := os.ReadFile(filepath.Join(root, "BENCHMARKS.md"))
	if err != nil {
		t.Fatal(err)
	}
	charts, err := chartsOf(string(text))
	if err != nil || len(charts) == 0 {
		t.Fatalf("chartsOf = %v, %v", charts, err)
	}
	for _, c := range charts {
		if drawn, _ := os.ReadFile(filepath.Join(root, c.file)); !bytes.Equal(drawn, c.svg()) {
			t.Errorf("%s is out of date; run make charts", c.file)
		}
	}
}
