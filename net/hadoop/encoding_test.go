package hadoop

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"
)

func TestVInt(t *testing.T) {
	for v, want := range map[int64]string{
		0: "00", 127: "7f", -1: "ff", -112: "90", 128: "8f80", 256: "8e0100", -113: "8770", -257: "860100",
		math.MaxInt64: "887fffffffffffffff", math.MinInt64: "807fffffffffffffff",
	} {
		if got := hex.EncodeToString(AppendVInt(nil, v)); got != want {
			t.Errorf("%d encodes as %s, want %s", v, got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		v, s := rapid.Int64().Draw(t, "v"), rapid.String().Draw(t, "s")
		b := AppendText(AppendVInt(nil, v), s)
		if d := NewDecoder(b); d.VInt() != v || string(d.Text()) != s || d.Finish() != nil {
			t.Fatalf("%x does not decode", b)
		}
		d := NewDecoder(b[:rapid.IntRange(0, len(b)-1).Draw(t, "cut")])
		d.VInt()
		d.Text()
		if d.Finish() == nil {
			t.Fatal("a cut record decodes")
		}
	})
}

func TestTokenForms(t *testing.T) {
	got, err := ParseToken(" " + testToken.Encode() + "\n")
	if err != nil || !reflect.DeepEqual(got, testToken) || !reflect.DeepEqual(TokenFromProto(got.Proto()), testToken) {
		t.Errorf("ParseToken = %v, %v", got, err)
	}
	if _, err := proto.Marshal(Token{}.Proto()); err != nil {
		t.Errorf("the empty token does not marshal: %v", err)
	}
	for _, s := range []string{"", "not base64!", testToken.Encode()[:20], testToken.Encode() + "AAAA"} {
		if _, err := ParseToken(s); err == nil {
			t.Errorf("ParseToken(%q) succeeded", s)
		}
	}
}

func TestPrintedTokenKeepsItsSecret(t *testing.T) {
	var printed bytes.Buffer
	fmt.Fprintf(&printed, "%v %+v %#v %s\n", testToken, &testToken, testToken, testToken)
	if want := strings.Repeat(testToken.String()+" ", 3) + testToken.String() + "\n"; printed.String() != want {
		t.Errorf("printed %s", &printed)
	}
	slog.New(slog.NewJSONHandler(&printed, nil)).Info("", "token", testToken)
	if s := printed.String(); strings.Contains(s, "secret") || strings.Contains(s, digestPassword(testToken.Password)) {
		t.Errorf("printed %s", s)
	}
}

func TestErrorMatchesGoErrors(t *testing.T) {
	for _, tt := range []struct {
		class     string
		is, isNot error
	}{
		{FileNotFound, fs.ErrNotExist, fs.ErrExist},
		{FileAlreadyExists, fs.ErrExist, syscall.ENOTEMPTY},
		{DirectoryNotEmpty, syscall.ENOTEMPTY, fs.ErrNotExist},
		{ParentNotDirectory, syscall.ENOTDIR, fs.ErrNotExist},
		{AccessDenied, fs.ErrPermission, fs.ErrInvalid},
		{InvalidPath, fs.ErrInvalid, fs.ErrPermission},
		{NoSuchMethod, errors.ErrUnsupported, fs.ErrInvalid},
	} {
		err := &fs.PathError{Op: "open", Path: "/x", Err: Errorf(tt.class, "why\n\tat org.apache.Class.method(Class.java:1)")}
		if !errors.Is(err, tt.is) || errors.Is(err, tt.isNot) || ClassOf(err) != tt.class || err.Error() != "open /x: why" {
			t.Errorf("%s (%q) should match %v and not %v", tt.class, err, tt.is, tt.isNot)
		}
	}
}

func TestHandCodedHeadersMatchGeneratedOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id, method := rapid.Int32Min(0).Draw(t, "id"), rapid.String().Draw(t, "method")
		frame, _ := endFrame(appendMethodHeader(appendCallHeader(beginFrame(nil), id, new([16]byte), 0), testProtocol, method), &text{Path: new("/x")})
		if want := callFrame(id, method, "/x"); string(frame) != want {
			t.Fatalf("frame = %x, want %x", frame, want)
		}
		if r, err := parseRequest(frame[lengthSize:]); err != nil || r.id != id || string(r.method) != method || string(r.protocol) != testProtocol {
			t.Fatalf("parseRequest = %+v, %v", r, err)
		}
	})
}
