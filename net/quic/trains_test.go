package quic

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"net"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

// cutEvery returns the control message that asks for packets of a size.
func cutEvery(size int) []byte {
	control := make([]byte, unix.CmsgSpace(2))
	header := (*unix.Cmsghdr)(unsafe.Pointer(&control[0]))
	header.Level, header.Type = unix.IPPROTO_UDP, unix.UDP_SEGMENT
	header.SetLen(unix.CmsgLen(2))
	binary.NativeEndian.PutUint16(control[unix.CmsgLen(0):], uint16(size))
	return control
}

// However trains are joined and dealt again, each packet arrives whole and in
// order, also those of a last train that waits for a sequel.
func TestTrainsKeepTheirPackets(t *testing.T) {
	data := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	rapid.Check(t, func(t *rapid.T) {
		receiver := newSocket(must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IP{127, 0, 0, 1}})))
		sender := newSocket(must(net.DialUDP("udp", nil, receiver.LocalAddr().(*net.UDPAddr))))
		defer func() { _, _ = sender.Close(), receiver.Close() }()

		var want [][]byte
		rest := data
		for range rapid.IntRange(1, 5).Draw(t, "trains") { // which a socket's default buffer holds
			packet := rapid.SampledFrom([]int{1452, 1452, 1452, 1200}).Draw(t, "packet")
			full := shortTrain / packet * packet
			size := rapid.SampledFrom([]int{full, full, full, full - 1, packet, 30}).Draw(t, "size")
			if _, _, err := sender.WriteMsgUDP(rest[:size], cutEvery(packet), nil); err != nil {
				t.Fatal(err)
			}
			for at := 0; at < size; at += packet {
				want = append(want, rest[at:min(at+packet, size)])
			}
			rest = rest[size:]
		}
		_ = receiver.SetDeadline(time.Now().Add(time.Minute))
		got := []ipv4.Message{{Buffers: [][]byte{make([]byte, 2000)}}}
		for i, packet := range want {
			if _, err := receiver.ReadBatch(got, 0); err != nil || !bytes.Equal(got[0].Buffers[0][:got[0].N], packet) {
				t.Fatalf("packet %d of %d bytes arrives as %d, or %v", i, len(packet), got[0].N, err)
			}
		}
	})
}
