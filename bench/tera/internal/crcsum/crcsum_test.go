package crcsum

import (
	"math/rand/v2"
	"testing"
)

func TestSumAgreesWithTheStandardLibrary(t *testing.T) {
	data := make([]byte, 600*9)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	for length := 1; length <= 600; length++ {
		summer := New(length)
		for _, count := range []int{0, 1, 3, 4, 9} {
			records := data[len(data)-count*length:]
			if got, want := summer.Sum(records), portableSum(records, length); got != want {
				t.Fatalf("%d records of %d bytes: sum = %x, want %x", count, length, got, want)
			}
		}
	}
}

func BenchmarkSum(b *testing.B) {
	records, summer := make([]byte, 100*100), New(100)
	b.SetBytes(int64(len(records)))
	for b.Loop() {
		summer.Sum(records)
	}
}
