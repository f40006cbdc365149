package decompress

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"

	"github.com/klauspost/compress/zstd"
)

const text = "some text\n"

func samples(t testing.TB) map[Format][]byte {
	var gzipped bytes.Buffer
	w := gzip.NewWriter(&gzipped)
	if _, err := io.WriteString(w, text); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	return map[Format][]byte{None: []byte(text), Gzip: gzipped.Bytes(), Zstd: encoder.EncodeAll([]byte(text), nil), Bzip2: []byte(bzipped)}
}

const bzipped = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x10\x69\x62\xf5\x00\x00\x03\x51\x80\x00\x10\x40\x00\x02" +
	"\x02\x8c\x40\x20\x00\x22\x03\x1a\x84\x30\x22\x72\xd7\x18\x1e\x2e\xe4\x8a\x70\xa1\x20\x20\xd2\xc5\xea"

func TestEachFormatIsKnownByItsHeaderAndRead(t *testing.T) {
	for format, packed := range samples(t) {
		if got := ByHeader(packed[:min(len(packed), HeaderSize)]); got != format {
			t.Errorf("%q is taken for %q", format, got)
		}
		r, err := format.NewReader(bytes.NewReader(bytes.Repeat(packed, 2)), UsualWindow)
		if err != nil {
			t.Fatal(err)
		}
		if plain, err := io.ReadAll(r); string(plain) != text+text || err != nil || r.Close() != nil {
			t.Errorf("two members of %q hold %q, %v", format, plain, err)
		}
	}
	if got := ByHeader([]byte("BZh9 is only text")); got != None {
		t.Errorf("text is taken for %q", got)
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]Format{"a.gz": Gzip, "A.BZ2": Bzip2, "a.log.zst": Zstd, "a.gz/b": None, "gz": None} {
		if got := ByName(name); got != want || Unsupported(name) {
			t.Errorf("%s is %q, and unsupported: %v; want %q", name, got, Unsupported(name), want)
		}
	}
	for _, name := range []string{"a.snappy", "a.XZ", "a.tar", "a.tar.gz"} {
		if !Unsupported(name) {
			t.Errorf("%s passes for supported", name)
		}
	}
}
