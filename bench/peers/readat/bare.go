package main

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore/direct"
)

// bare is about the least that a server of a disk can do. A thread for each connection
// takes a file's number and an offset, reads directly into huge pages, and writes to
// loopback. It has no names, tokens, checksums or timeouts.
type bare struct {
	files []*direct.File
	idle  chan *os.File
}

func startBare(clients, request int) *bare {
	runtime.GOMAXPROCS(2*clients + 1) // so that Go's scheduler has no blocked thread to replace
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(err)
	region, err := direct.NewRegion(max(clients*direct.RoundUp(request), 2<<20))
	check(err)
	clear(region.Bytes()) // a running server has touched its memory
	b, arena := &bare{idle: make(chan *os.File, clients)}, direct.NewArena(region.Bytes())
	for range clients {
		b.idle <- blocking(net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr)))
		go b.serve(blocking(listener.AcceptTCP()), arena.Take(request))
	}
	return b
}

// blocking takes a connection away from Go's poller.
func blocking(conn *net.TCPConn, err error) *os.File {
	check(err)
	raw, err := conn.SyscallConn()
	check(err)
	var fd int
	check(raw.Control(func(socket uintptr) { fd, err = unix.Dup(int(socket)) }))
	check(errors.Join(err, conn.Close(), unix.SetNonblock(fd, false)))
	_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") // pacing only slows loopback
	return os.NewFile(uintptr(fd), "socket")
}

func (b *bare) serve(conn *os.File, buffer []byte) {
	for request := make([]byte, 16); ; {
		_, err := io.ReadFull(conn, request)
		check(err)
		_, err = b.files[binary.BigEndian.Uint64(request)].ReadAt(buffer, int64(binary.BigEndian.Uint64(request[8:])))
		check(err)
		_, err = conn.Write(buffer)
		check(err)
	}
}

func (b *bare) open(name string) (io.ReaderAt, error) {
	file, err := direct.Open(name)
	b.files = append(b.files, file)
	return bareFile{b, uint64(len(b.files) - 1)}, err
}

type bareFile struct {
	server *bare
	number uint64
}

func (f bareFile) ReadAt(p []byte, off int64) (int, error) {
	conn := <-f.server.idle
	defer func() { f.server.idle <- conn }()
	if _, err := conn.Write(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, f.number), uint64(off))); err != nil {
		return 0, err
	}
	return io.ReadFull(conn, p)
}
