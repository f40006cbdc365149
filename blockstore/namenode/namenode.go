// Package namenode serves the namespace.
package namenode

import (
	"context"
	"errors"
	"net"
)

var ErrRefused = errors.ErrUnsupported

type NameNode struct{}

func Format(dir, superuser string) error { return errors.ErrUnsupported }
func Open(options Options) (*NameNode, error) {
	return nil, errors.Join(options.complete(), errors.ErrUnsupported)
}
func (n *NameNode) Run(ctx context.Context, clients, control net.Listener) error {
	return errors.ErrUnsupported
}
