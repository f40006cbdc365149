// Command readat makes the random reads of 'sluice bench dfsio' without sluice's
// client, on the files that an earlier run of that has kept.
//
//	readat files|webhdfs|bare DIR FILES SIZE REQUEST READS CLIENTS
//
// DIR is a local directory, such as a mounted one, or for webhdfs the directory's URL
// with its user. The result is printed as dfsio's is, in JSON.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"

	"github.com/sluice/sluice/bench/dfsio"
)

func main() {
	log.SetFlags(0)
	var (
		set     dfsio.Set
		random  dfsio.Random
		clients int
	)
	numbers := []any{&set.Files, &set.Size, &random.Request, &random.Reads, &clients}
	if len(os.Args) != 3+len(numbers) {
		log.Fatal("usage: readat files|webhdfs|bare DIR FILES SIZE REQUEST READS CLIENTS")
	}
	for i, number := range numbers {
		_, err := fmt.Sscan(os.Args[3+i], number)
		check(err)
	}
	set.Dir = os.Args[2]
	open := func(name string) (io.ReaderAt, error) { return os.Open(name) }
	switch os.Args[1] {
	case "webhdfs":
		dir, err := url.Parse(set.Dir)
		check(err)
		client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
		set.Dir = ""
		open = func(name string) (io.ReaderAt, error) { return webFile{client, dir.JoinPath(name).String()}, nil }
	case "bare":
		open = startBare(clients, int(random.Request)).open
	}
	phase, err := random.Time(context.Background(), set, clients, open)
	check(err)
	check(json.NewEncoder(os.Stdout).Encode(map[string]*dfsio.Phase{"random_read": phase}))
}

func check(err error) {
	if err != nil {
		log.Fatal("readat: ", err)
	}
}

// A webFile asks the NameNode for each read, and follows it to a DataNode.
type webFile struct {
	client *http.Client
	url    string
}

func (f webFile) ReadAt(p []byte, off int64) (int, error) {
	response, err := f.client.Get(fmt.Sprintf("%s&op=OPEN&offset=%d&length=%d", f.url, off, len(p)))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("the server answers %s", response.Status)
	}
	return io.ReadFull(response.Body, p)
}
