package tera

import (
	"fmt"
	"hash/crc32"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/bench/tera/internal/crcsum"
)

// rows returns n of TeraGen's records.
func rows(first uint64, n int) []byte {
	records := make([]byte, n*RecordLength)
	generate(records, first, skip(first))
	return records
}

func TestSkip(t *testing.T) {
	for n, want := range map[uint64]uint128{
		0:       {},
		1:       {0x4a696d4772617952, 0x4950202020202001},
		2:       {0x95e0e48262b3edfe, 0x04479485c755b646},
		1 << 32: {0x158c62f2b31e496d, 0xfd71a97f00000000},
	} {
		if got := skip(n); got != want {
			t.Errorf("skip(%d) = %x, want %x", n, got, want)
		}
	}
}

func TestTheFirstRows(t *testing.T) {
	for row, want := range []string{"4a696d47726179524950 97503e23", "95e0e48262b3edfe0447 a5e95dce"} {
		record := rows(uint64(row), 1)
		if got := fmt.Sprintf("%x %x", record[:KeyLength], crc32.ChecksumIEEE(record)); got != want {
			t.Errorf("row %d has key and CRC %s, want %s", row, got, want)
		}
	}
}

func TestTheLayoutOfARecord(t *testing.T) {
	for _, first := range []uint64{0, 1<<32 - 2, 0x0123456789abcdef} {
		var want strings.Builder
		for row := first; row < first+4; row++ {
			x := skip(row + 1)
			value := new(big.Int).Lsh(new(big.Int).SetUint64(x.hi), 64)
			want.Write(value.Add(value, new(big.Int).SetUint64(x.lo)).FillBytes(make([]byte, 16))[:KeyLength])
			fmt.Fprintf(&want, "\x00\x11%032X\x88\x99\xaa\xbb", row)
			for _, digit := range fmt.Sprintf("%016X", x.lo)[4:] {
				want.WriteString(strings.Repeat(string(digit), 4))
			}
			want.WriteString("\xcc\xdd\xee\xff")
		}
		if got := string(rows(first, 4)); got != want.String() {
			t.Errorf("the rows from %d are\n%q, want\n%q", first, got, want.String())
		}
	}
}

// The checksums from 655,360 rows up are those in logs of Hadoop's TeraGen.
func TestPublishedChecksums(t *testing.T) {
	const batchRows = 40
	summer, batch := crcsum.New(RecordLength), make([]byte, batchRows*RecordLength)
	var row, sum uint64
	var x uint128
	for _, tt := range []struct {
		rows uint64
		want string
	}{
		{1000, "1f9ffe645ec"},
		{100_000, "c327a1c42c28"},
		{655_360, "500a8e9db4238"},
		{1_000_000, "7a27e2d0d55de"},
		{5_000_000, "2624126f1eb68d"},
		{5_120_000, "270eeec18c3da4"},
		{10_000_000, "4c49607ac53602"},
	} {
		for ; row < tt.rows; row += batchRows {
			x = generate(batch, row, x)
			sum += summer.Sum(batch)
		}
		if got := strconv.FormatUint(sum, 16); got != tt.want {
			t.Errorf("the checksum of %d rows is %s, want %s", tt.rows, got, tt.want)
		}
	}
}
