package mount

import (
	"testing"
	"time"

	"github.com/sluice/sluice/blockstore"
)

func TestOpenFiles(t *testing.T) {
	runAll(t, map[string]func(*rig){
		"a file is read while this mount writes it": func(r *rig) {
			r.ok(perl(`open F, ">m/f"; w "one"; open G, "m/f"; sysread G, $a, 9; w "two"; sysread G, $b, 9;
				print "$a $b ", -s "m/f"; close F or die`), "one two 6")
		},
		"a file is read while another client writes it": func(r *rig) {
			w, err := r.other.Create(r.t.Context(), "f", blockstore.CreateOptions{})
			check(r.t, err)
			_, _ = w.Write([]byte("one")) // Flush repeats the error
			check(r.t, w.Flush())
			r.ok("exec 3<m/f && cat <&3", "one")
			r.fails("echo mine >>m/f", "Device or resource busy")
			r.fails("true >m/f", "Device or resource busy")
			_, _ = w.Write([]byte("two"))
			check(r.t, w.Flush())
			r.soon("stat -c %s m/f", "6")
			r.soon("cat <&3", "two")
			check(r.t, w.Close())
		},
		"open files follow a rename": func(r *rig) {
			r.ok("mkdir m/d && exec 3>m/d/f 4<m/d/f && echo one >&3 && mv m/d/f m/d/g && mv m/d m/e && echo two >&3 && cat <&4", "one\ntwo")
			r.ok(perl(`open F, ">m/a"; w "one"; rename "m/a", "m/b" or die; w "two"; close F or die`), "")
			r.holds("b", []byte("onetwo"))
			r.logged()
		},
		"writes to a removed file go nowhere": func(r *rig) {
			r.ok(perl(`mkdir "m/d"; open F, ">m/d/f"; w "one"; unlink "m/d/f" or die; rmdir "m/d" or die; w "two";
				print((stat F)[3]); F->sync or die; close F or die`)+" && ls -A m", "0")
			r.ok("exec 3>m/f && echo old >&3 && echo new >m/g && mv m/g m/f && echo old >&3 && exec 3>&-", "")
			r.holds("f", []byte("new\n"))
			r.logged()
		},
		"bytes that went nowhere are not read as the end": func(r *rig) {
			for _, steps := range []string{`unlink "m/f"; w "two"`, `w "two"; unlink "m/f"`, `w "two"; close F; unlink "m/f"`} {
				r.ok(perl(`open F, ">m/f"; w "one"; open G, "m/f"; sysread G, $_, 9; `+steps+`;
					print -s G, " ", sysread(G, $_, 9) // $!`), "6 Stale file handle")
			}
		},
		"a program does not stray into a directory that another client put in the place": func(r *rig) {
			r.ok("mkdir m/d && cd m/d", "")
			check(r.t, r.other.Rename(r.t.Context(), "d", "moved"))
			r.put("d/f", []byte("theirs"))
			r.soon("test -e f || echo stale", "stale")
			for _, change := range []string{"rm f", "echo mine >f", "mv f g", "mkdir e"} {
				r.fails(change, "Stale file handle")
			}
			r.holds("d/f", []byte("theirs"))
			r.ok(`cd "$PWD" && cat f`, "theirs")
		},
		"only busy readers hold memory for reading ahead": func(r *rig) {
			data := random(3*chunkSize, 1)
			r.put("f", data)
			r.local("f", data)
			r.ok("exec 3<m/f 4<m/f && cmp - f <&3", "")
			if held := len(r.mount.fs.streams); held != 0 {
				r.t.Fatalf("%d places are held after the end of the file", held)
			}
			r.ok("head -c 3000000 <&4 >got", "")
			for range maxStreams { // the last waits for the idle reader's place
				select {
				case r.mount.fs.streams <- struct{}{}:
				case <-time.After(time.Minute):
					r.t.Fatal("an idle reader keeps its place")
				}
			}
			r.ok("cat <&4 >>got && cmp got f", "")
			r.logged()
		},
		"writes never reach a file that another client put in the place": func(r *rig) {
			r.ok("exec 3>>m/f && echo mine >&3", "")
			r.put("f", []byte("theirs"))
			r.fails("echo mine >&3", "Stale file handle")
			r.holds("f", []byte("theirs"))
			r.logged("/f: another client has moved or removed")
		},
		"other clients' changes show": func(r *rig) {
			r.put("f", []byte("old"))
			r.put("gone", nil)
			r.ok("ls -l m >/dev/null && ! test -e m/new && cat m/f", "old")
			r.put("f", []byte("replaced"))
			r.put("new", []byte("!"))
			check(r.t, r.other.Remove(r.t.Context(), "gone"))
			r.ok("cat m/f m/new && ls m", "replaced!f\nnew")
			r.soon("test -e m/gone || echo gone", "gone")
		},
		"a reader goes on into what is appended": func(r *rig) {
			data := random(5*blockSize+100, 1)
			r.local("all", data)
			r.put("f", data[:5*blockSize-100])
			r.ok("exec 3<m/f && head -c 3000000 <&3 >got", "")
			r.append("f", data[5*blockSize-100:])
			r.soon("cat <&3 >>got && cmp got all", "")
			r.logged()
		},
	})
}

func TestVersionsNeverMix(t *testing.T) {
	const size = 3 * blockSize / 2
	old, fresh := random(size, 1), random(size, 2)
	refill := func(keep int64) func(*rig) {
		return func(r *rig) {
			_, err := r.other.Truncate(r.t.Context(), "f", keep)
			check(r.t, err)
			check(r.t, r.other.WaitClosed(r.t.Context(), "f"))
			r.append("f", fresh[keep:])
		}
	}
	tests := map[string]func(*rig){}
	for name, rewrite := range map[string]func(*rig){
		"replaced":               func(r *rig) { r.put("f", fresh) },
		"cut to nothing":         refill(0),
		"cut in the first block": refill(10),
		"cut in the last block":  refill(blockSize + 10),
		"copied over":            func(r *rig) { r.local("new", fresh); r.ok("cp new m/f", "") },
	} {
		tests[name] = func(r *rig) {
			r.put("f", old)
			r.local("old", old)
			r.ok("exec 3<m/f && dd bs=1100000 count=2 iflag=fullblock status=none <&3 >got", "")
			rewrite(r)
			if output, ok := r.run("cat <&3 >>got"); ok {
				r.ok("cmp got old", "")
			} else if output != "cat: -: Stale file handle" {
				r.t.Fatalf("%s\n%s", output, r.log())
			}
			r.ok("cmp -n $(stat -c %s got) got old && ! cmp -s m/f old", "")
		}
	}
	runAll(t, tests)
}
