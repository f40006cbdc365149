package cli

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"
)

func TestASecondInterruptEndsAScriptsBackgroundCommand(t *testing.T) {
	const role = "SLUICE_TEST_SLOW_TO_CLEAN_UP"
	if os.Getenv(role) != "" {
		_, stop := untilInterrupted()
		defer stop()
		fmt.Println("ready")
		time.Sleep(time.Minute)
		return
	}
	child := exec.Command("sh", "-c", `trap "" INT; exec "$@"`, "sh", os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), role+"=1")
	ready, err := child.StdoutPipe()
	if err == nil {
		err = child.Start()
	}
	if err == nil {
		_, err = ready.Read(make([]byte, 1))
	}
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		for child.Process.Signal(os.Interrupt) == nil {
			time.Sleep(signalEcho / 5)
		}
	}()
	if err := child.Wait(); child.ProcessState.ExitCode() != 130 {
		t.Fatalf("it ended with %v, want status 130", err)
	}
}
