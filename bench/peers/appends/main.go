// Command appends writes logs with three replicas, and waits for each record.
//
//	appends URI hflush|hsync WRITERS RECORDS SIZE
//
// Each writer adds RECORDS records of SIZE bytes to a file of its own in /peers. The
// files are then read back and compared, and the rate is printed as a key=value pair.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

var waits = map[string]func(*blockstore.Writer) error{"hflush": (*blockstore.Writer).Flush, "hsync": (*blockstore.Writer).Sync}

func main() {
	log.SetFlags(0)
	var writers, records, size int
	numbers := []*int{&writers, &records, &size}
	if len(os.Args) != 3+len(numbers) || waits[os.Args[2]] == nil {
		log.Fatal("usage: appends URI hflush|hsync WRITERS RECORDS SIZE")
	}
	for i, number := range numbers {
		_, err := fmt.Sscan(os.Args[3+i], number)
		check(err)
	}
	ctx, wait := context.Background(), waits[os.Args[2]]
	client, err := blockstore.Dial(ctx, blockstore.Options{NameNode: os.Args[1]})
	check(err)
	data := make([]byte, (1+records)*size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)

	files := make([]*blockstore.Writer, writers)
	each := func(do func(i int) error) {
		var group errgroup.Group
		for i := range files {
			group.Go(func() error { return do(i) })
		}
		check(group.Wait())
	}
	add := func(w *blockstore.Writer, part []byte) error {
		for record := range slices.Chunk(part, size) {
			if _, err := w.Write(record); err != nil {
				return err
			}
			if err := wait(w); err != nil {
				return err
			}
		}
		return nil
	}
	each(func(i int) (err error) {
		options := blockstore.CreateOptions{Replication: 3, Checksum: checksum.CRC32} // as in Bench.java
		if files[i], err = client.Create(ctx, fmt.Sprint("/peers/log", i), options); err != nil {
			return err
		}
		return add(files[i], data[:size]) // which sets the pipeline up
	})
	started := time.Now()
	each(func(i int) error { return add(files[i], data[size:]) })
	elapsed := time.Since(started)
	each(func(i int) error {
		if err := files[i].Close(); err != nil {
			return err
		}
		reader, err := client.Open(ctx, files[i].Name())
		if err != nil {
			return err
		}
		got, err := io.ReadAll(reader)
		if err == nil && !bytes.Equal(got, data) {
			err = fmt.Errorf("%s differs from what was written", files[i].Name())
		}
		return errors.Join(err, reader.Close())
	})
	fmt.Printf("write_per_s=%.0f\n", float64(writers*records)/elapsed.Seconds())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
