package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

// The jobs' input is each of some words, repeated, on lines of their own.
const (
	jobInput = "words"
	words    = 1000
	repeats  = 20
)

// eachWord prints a line for each, in sorted order.
func eachWord(format string) (text []byte) {
	for i := range words {
		text = fmt.Appendf(text, format, fmt.Sprintf("word%04d", i))
	}
	return text
}

func (t *trial) makeJobInput(ctx context.Context) error {
	return t.client.WriteFile(ctx, jobInput, bytes.Repeat(eachWord("%s\n"), repeats), smallBlocks)
}

func (t *trial) pi(ctx context.Context, _ *rand.Rand) error {
	output, err := t.Sluice(ctx, "pi 1 10000")
	if err == nil && !bytes.Contains(output, []byte("3.14")) {
		return fmt.Errorf("pi printed %q", output)
	}
	return err
}

func (t *trial) wordCount(ctx context.Context, random *rand.Rand) error {
	return t.checkJob(ctx, random, "part-r-00000", "%s\t"+strconv.Itoa(repeats)+"\n", "wordcount %s %s --maps 3 --reducers 1")
}

func (t *trial) stream(ctx context.Context, random *rand.Rand) error {
	return t.checkJob(ctx, random, "part-00000", "%s\t\n", "streaming -input %s -output %s -mapper cat -reducer uniq --maps 2")
}

// checkJob runs a command that takes the input and an output, whose only part should have a line for each word.
func (t *trial) checkJob(ctx context.Context, random *rand.Rand, part, line, command string) error {
	out := newName("outputs", random)
	if _, err := t.Sluice(ctx, command, jobInput, out); err != nil {
		return err
	}
	part = out + "/" + part
	got, err := t.client.ReadFile(ctx, part)
	return errors.Join(same(part, got, eachWord(line), err), t.client.RemoveAll(ctx, out))
}

// killJob strikes at any time up to when the maps are done and a reducer runs.
func (t *trial) killJob(ctx context.Context, random *rand.Rand) error {
	id, err := t.Run(ctx, "streaming", "-input", jobInput, "-output", newName("outputs", random), "-reducer", "sleep 600", "--detach")
	if err != nil {
		return err
	}
	time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
	_, err = t.Sluice(ctx, "job kill %s", id)
	return err
}
