// Typedsort sorts lines as a user of the Go API might: as strings, and by a
// function of its own, which the engine cannot look into.
//
//	typedsort MEMORY_MIB IN OUT
package main

import (
	"context"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/sluice/sluice/mapreduce"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: typedsort MEMORY_MIB IN OUT")
	}
	mib, err := strconv.ParseInt(os.Args[1], 10, 64)
	if err == nil {
		lines := mapreduce.Map(mapreduce.ReadLines[string](os.Args[2]),
			func(_ int64, line string, out *mapreduce.Emitter[string, mapreduce.None]) error {
				out.Emit(line, mapreduce.None{})
				return nil
			})
		job := mapreduce.WriteText(mapreduce.Sort(lines, strings.Compare), os.Args[3])
		_, err = job.Run(context.Background(), mapreduce.Options{Memory: mib << 20})
	}
	if err != nil {
		log.Fatalf("typedsort: %v", err)
	}
}
