// Aging measures how much of its speed a disk keeps when it is cycled at 90% full.
//
//	aging DIR BYTES RUNS
//
// It makes two images of BYTES in DIR, and removes them. One is filled, and its
// contents are replaced at random; the other stays empty. It prints a Markdown table.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

const (
	fullness = 0.9

	// The largest replicas, like those that are measured, take this part of the disk.
	largestShare = 32

	// cycles is how many times its capacity the disk takes before it is measured.
	cycles = 10

	// probesPerRun are each on a new state of the aged disk, as a fifth of it is replaced between them.
	probesPerRun = 7
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "aging:", err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	if len(args) != 3 {
		return errors.New("usage: aging DIR BYTES RUNS")
	}
	size, err1 := strconv.ParseInt(args[1], 10, 64)
	runs, err2 := strconv.Atoi(args[2])
	if errors.Join(err1, err2) != nil || size < 100e6 || runs < 1 {
		return errors.New("BYTES must be a whole number from 100000000, and RUNS one from 1")
	}
	var disks [2]*image
	for i, name := range []string{"aged", "fresh"} {
		if disks[i], err = newImage(filepath.Join(args[0], name+".img"), size); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, disks[i].remove()) }()
	}
	aged := disks[0]
	if err := aged.churn(1 + cycles); err != nil {
		return err
	}

	var probes [2][]probe
	length := aged.Usage().Capacity / largestShare
	for round := range runs * probesPerRun {
		if err := aged.churn(0.2); err != nil {
			return err
		}
		for _, i := range []int{round % 2, 1 - round%2} {
			p, err := disks[i].probe(length)
			if err != nil {
				return err
			}
			probes[i] = append(probes[i], p)
		}
	}
	resident, err := aged.verify()
	if err != nil {
		return err
	}

	fmt.Printf("### A disk of %.2g GB, cycled %d times at %.0f%% full: one more replica of %.0f MB\n\n", float64(size)/1e9, cycles, 100*fullness, float64(length)/1e6)
	fmt.Print("| Contestant | Write MB/s | Read MB/s | Extents |\n| --- | ---: | ---: | ---: |\n")
	for i, name := range []string{"sluice, aged", "limit: an empty disk"} {
		fmt.Printf("| %s |%s\n", name, medians(" %.0f |", probes[i]))
	}
	for i := range probes[0] {
		for column := range probes[0][i] {
			probes[0][i][column] *= 100 / probes[1][i][column]
		}
	}
	fmt.Printf("| aged / empty, pair by pair |%s\n\n%s\n\n", medians(" %.0f%% |", probes[0]), resident)
	return nil
}

// medians prints that of each column.
func medians(format string, probes []probe) (cells string) {
	for column := range len(probe{}) {
		values := make([]float64, len(probes))
		for i, p := range probes {
			values[i] = p[column]
		}
		slices.Sort(values)
		cells += fmt.Sprintf(format, values[len(values)/2])
	}
	return cells
}
