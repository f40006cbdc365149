package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"testing/iotest"
)

const whole = math.MaxInt64

var (
	pages  = []string{"/", "/disks", "/network", "/files?path=/user", "/queues", "/jobs", "/api/"}
	errCut = errors.New("the upload was cut on purpose")

	// direct uses no proxy.
	direct = &http.Client{Transport: new(http.Transport)}
)

// fetch follows redirects, and hangs up after limit bytes of the answer.
func (t *trial) fetch(ctx context.Context, method, url string, body io.Reader, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+url, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+t.token)
	response, err := direct.Do(request)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, limit))
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %.300s", method, url, response.Status, text)
	}
	return text, errors.Join(err, response.Body.Close())
}

func (t *trial) anyNameNode(random *rand.Rand) string {
	return t.Status.NameNodes[random.IntN(len(t.Status.NameNodes))].WebAddress
}

func (t *trial) webHDFS(random *rand.Rand, name, op string) string {
	return t.anyNameNode(random) + "/webhdfs/v1" + t.client.Abs(name) + "?op=" + op
}

func (t *trial) webWrite(ctx context.Context, random *rand.Rand, f *file) error {
	f.data = t.piece(random, f.size)
	_, err := t.fetch(ctx, http.MethodPut, t.webHDFS(random, f.name, "CREATE&overwrite=true"), bytes.NewReader(f.data), whole)
	return err
}

func (t *trial) webRead(ctx context.Context, random *rand.Rand, f *file) error {
	got, err := t.fetch(ctx, http.MethodGet, t.webHDFS(random, f.name, "OPEN"), nil, whole)
	return same(f.name, got, f.data, err)
}

// webCut hangs up on an upload, which must leave the file as it was, and on a download.
func (t *trial) webCut(ctx context.Context, random *rand.Rand, f *file) error {
	body := io.MultiReader(bytes.NewReader(t.piece(random, f.size)), iotest.ErrReader(errCut))
	if _, err := t.fetch(ctx, http.MethodPut, t.webHDFS(random, f.name, "CREATE&overwrite=true&data=true"), body, whole); !errors.Is(err, errCut) {
		return errors.Join(errors.New("an upload ended before it was cut"), err)
	}
	got, err := t.fetch(ctx, http.MethodGet, t.webHDFS(random, f.name, "OPEN"), nil, 1)
	return same(f.name, got, f.data[:1], err)
}

func (t *trial) browse(ctx context.Context, random *rand.Rand) error {
	_, err := t.fetch(ctx, http.MethodGet, t.anyNameNode(random)+pages[random.IntN(len(pages))], nil, whole)
	return err
}
