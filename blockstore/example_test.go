package blockstore_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"

	"github.com/sluice/sluice/blockstore"
)

// client is connected as in the package's example.
var client *blockstore.Client

func Example() {
	ctx := context.Background()
	options, err := blockstore.LoadProfile() // written by 'sluice cluster start'
	if err != nil {
		log.Fatal(err)
	}
	client, err := blockstore.Dial(ctx, options)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = client.Close() }()

	if err := client.WriteFile(ctx, "greeting.txt", []byte("hello\n"), blockstore.CreateOptions{}); err != nil {
		log.Print(err)
		return
	}
	text, err := client.ReadFile(ctx, "greeting.txt")
	fmt.Printf("%q %v\n", text, err)
	// Output: "hello\n" <nil>
}

// Readers see a log grow as it is synced.
func ExampleWriter_Sync() {
	ctx := context.Background()
	w, err := client.Create(ctx, "/logs/events", blockstore.CreateOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprintln(w, "started")
	if err := w.Sync(); err != nil {
		log.Fatal(err)
	}
	text, err := client.ReadFile(ctx, "/logs/events")
	fmt.Printf("%q %v\n", text, err)
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: "started\n" <nil>
}

// Each of many goroutines can stream its own part of one file.
func ExampleFile_Section() {
	ctx := context.Background()
	if err := client.WriteFile(ctx, "/letters", []byte("abcdefgh"), blockstore.CreateOptions{}); err != nil {
		log.Fatal(err)
	}
	f, err := client.Open(ctx, "/letters")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	if _, err := io.Copy(os.Stdout, f.Section(2, 3)); err != nil {
		log.Print(err)
	}
	// Output: cde
}

func ExampleClient_FS() {
	ctx := context.Background()
	for _, name := range []string{"/books/emma.txt", "/books/cover.png", "/books/persuasion.txt"} {
		if err := client.WriteFile(ctx, name, nil, blockstore.CreateOptions{}); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(fs.Glob(client.FS(ctx), "books/*.txt"))
	// Output: [books/emma.txt books/persuasion.txt] <nil>
}
