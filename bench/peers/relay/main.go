// Command relay passes messages over two QUIC hops on loopback, as a pipeline of three
// DataNodes does, but in one process and without a client, checksums or disks.
//
//	relay STREAMS MESSAGES SIZE WINDOW
//
// Each stream carries MESSAGES messages of SIZE bytes, of which WINDOW may be
// unacknowledged. The rates are printed as key=value pairs.
package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"sync"
	"time"

	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/quic"
)

const name = "relay"

func main() {
	log.SetFlags(0)
	var streams, messages, size, window int
	numbers := []*int{&streams, &messages, &size, &window}
	if len(os.Args) != 1+len(numbers) {
		log.Fatal("usage: relay STREAMS MESSAGES SIZE WINDOW")
	}
	for i, number := range numbers {
		must(fmt.Sscan(os.Args[1+i], number))
	}
	identity := must(must(auth.NewAuthority()).Issue(auth.DataNode, name))
	dialer := quic.NewDialer(func(name string) *tls.Config { return identity.ClientTLS(auth.DataNode, name) })

	// serve starts a hop, which passes the messages of each stream to what begin returns.
	serve := func(begin func(upstream net.Conn) (next io.Writer)) quic.Peer {
		socket := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
		listener := must(quic.Listen(socket, identity.ServerTLS(auth.DataNode), [32]byte{}))
		go func() {
			for {
				upstream := must(listener.Accept())
				go pass(begin(upstream), upstream, size, messages)
			}
		}()
		return quic.Peer{Name: name, Address: socket.LocalAddr().(*net.UDPAddr).AddrPort()}
	}
	tail := serve(func(upstream net.Conn) io.Writer { return acknowledger{upstream} })
	middle := serve(func(upstream net.Conn) io.Writer {
		next := must(dialer.Dial(context.Background(), tail))
		go pass(upstream, next, 1, messages)
		return next
	})

	var group sync.WaitGroup
	message, started := make([]byte, size), time.Now()
	for range streams {
		group.Go(func() {
			conn, ack := must(dialer.Dial(context.Background(), middle)), make([]byte, 1)
			for i := range messages + window {
				if i >= window {
					must(io.ReadFull(conn, ack))
				}
				if i < messages {
					must(conn.Write(message))
				}
			}
		})
	}
	group.Wait()
	rate := float64(streams*messages) / time.Since(started).Seconds()
	if window == 1 {
		fmt.Printf("write_per_s=%.0f\n", rate)
	} else {
		fmt.Printf("bytes=%d own_mb_s=%.0f\n", streams*messages*size, rate*float64(size)/1e6)
	}
}

// pass copies whole messages.
func pass(to io.Writer, from io.Reader, size, messages int) {
	message := make([]byte, size)
	for range messages {
		must(io.ReadFull(from, message))
		must(to.Write(message))
	}
}

// An acknowledger answers each message with a byte.
type acknowledger struct{ upstream io.Writer }

func (a acknowledger) Write(message []byte) (int, error) {
	_, err := a.upstream.Write(message[:1])
	return len(message), err
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
