package mapreduce

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/mapreduce/internal/codec"
)

// A Record is a key and its value.
type Record[K, V any] struct {
	Key   K
	Value V
}

// Collect runs a job that returns the records of in, task after task. They are
// held beside the job's memory, so there should be few.
func Collect[K, V any](ctx context.Context, in Dataset[K, V], options Options) ([]Record[K, V], Summary, error) {
	summary, payloads, err := run(ctx, options, func(p *planner) error {
		if err := errors.Join(codec.Check[K](), codec.Check[V]()); err != nil {
			return err
		}
		return planOutput(p, in, func(a *attempt, _ direct.Arena, each producer[K, V]) {
			each.drain(a, codec.Encoding[K, V](func(key, value []byte) {
				a.Payload = appendField(appendField(a.Payload, key), value)
				a.OutputRecords++
			}))
		})
	})
	var records []Record[K, V]
	add := codec.Decoding(func(key K, value V) { records = append(records, Record[K, V]{key, value}) })
	for _, payload := range payloads {
		for fields := splitFields(payload); len(fields) > 0; fields = fields[2:] {
			add(fields[0], fields[1])
		}
	}
	return records, summary, err
}

// A task's payload is a sequence of fields, each after its length.

func appendField(payload, field []byte) []byte {
	return append(binary.AppendUvarint(payload, uint64(len(field))), field...)
}

func splitFields(payload []byte) (fields [][]byte) {
	for len(payload) > 0 {
		length, n := binary.Uvarint(payload)
		end := n + int(length)
		fields, payload = append(fields, payload[n:end:end]), payload[end:]
	}
	return fields
}
