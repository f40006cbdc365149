package main

import (
	"context"
	"errors"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/bench/internal/trial"
)

const (
	page     = 4096
	logPages = 1024

	callBytes    = 128 // and those of the path
	levelBytes   = len("/level")
	entryBytes   = 64
	listingLimit = 1000 // entries in a reply
)

// A limit is a NameNode that takes no time, whose threads are in perfect step.
// Each waits for its answer, so a flush can carry one change from each at most, and
// a trip over a socket one question. Changes pay only for flushes, and reads only for trips.
type limit struct {
	shape
	files int
	log   *os.File
	conns []net.Conn // to an echo
}

func newLimit(s shape, files int, dir string) (*limit, error) {
	log, err := os.CreateTemp(dir, "log")
	if err != nil {
		return nil, err
	}
	for i := 0; i < logPages && err == nil; i++ { // one large write would make large pages, which are slower to flush
		_, err = log.Write(make([]byte, page))
	}
	if err := errors.Join(err, log.Sync(), os.Remove(log.Name())); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer listener.Close() //nolint:errcheck // its connections go on
	l := &limit{shape: s, files: files, log: log}
	for range s.connections {
		near, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			return nil, err
		}
		far, err := listener.Accept()
		if err != nil {
			return nil, err
		}
		go echo(far)
		l.conns = append(l.conns, near)
	}
	return l, nil
}

func echo(conn net.Conn) {
	buffer := make([]byte, listingLimit*entryBytes)
	for {
		n, err := conn.Read(buffer)
		if err != nil {
			return
		}
		if _, err := conn.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (l *limit) run(ctx context.Context, phase string) error {
	rounds := (l.files + l.threads - 1) / l.threads
	switch phase {
	case "create": // and close
		return l.flush(2 * rounds)
	case "stat":
		return l.trips(ctx, rounds, l.threads/l.connections*(callBytes+l.depth*levelBytes))
	case "list":
		return l.trips(ctx, (l.files+listingLimit-1)/listingLimit, listingLimit*entryBytes)
	}
	return l.flush(rounds)
}

func (l *limit) flush(times int) error {
	batch := make([]byte, page)
	for i := range int64(times) {
		if _, err := l.log.WriteAt(batch, i%logPages*page); err != nil {
			return err
		}
		if err := unix.Fdatasync(int(l.log.Fd())); err != nil {
			return err
		}
	}
	return nil
}

func (l *limit) trips(ctx context.Context, times, size int) error {
	_, err := trial.Time(ctx, l.connections, l.connections, func(_ context.Context, i int) error {
		message := make([]byte, size)
		for range times {
			if _, err := l.conns[i].Write(message); err != nil {
				return err
			}
			if _, err := io.ReadFull(l.conns[i], message); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

func (l *limit) finish(context.Context) error { return l.log.Close() }
