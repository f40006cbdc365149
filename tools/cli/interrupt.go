package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// timeout(1) and systemd send two signals within signalEcho, which must count as one.
const signalEcho = 250 * time.Millisecond

// untilInterrupted returns a context that the first signal ends. A second one ends the
// process, without waiting for the cleaning up.
func untilInterrupted() (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	wasIgnored := signal.Ignored(os.Interrupt) // as it is after a script's '&'
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() {
		time.Sleep(signalEcho)
		if stop(); wasIgnored { // and now is again
			again := make(chan os.Signal, 1)
			signal.Notify(again, os.Interrupt)
			<-again
			os.Exit(128 + int(syscall.SIGINT)) // as a shell reports death by it
		}
	})
	return ctx, stop
}
