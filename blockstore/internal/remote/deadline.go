package remote

import "time"

// A Deadline is a socket's for one direction, which is moved only now and then: each
// move is one of a timer, and that may wake another thread. The zero value knows of none.
type Deadline struct{ at time.Time }

// Allow sees to it that the deadline is timeout from now, or up to a sixteenth more.
// If set fails, so does the next use of the socket.
func (d *Deadline) Allow(timeout time.Duration, set func(time.Time) error) {
	most := timeout + min(timeout/16, time.Second)
	if left := time.Until(d.at); left < timeout || left > most {
		d.at = time.Now().Add(max(most, timeout)) // which holds for a timeout that means never
		_ = set(d.at)
	}
}
