// Package pig runs Pig Latin.
//
// Every statement names its input before it uses that input's fields, so one pass both
// parses a script and turns it into plans. Nothing runs until all of it has been read.
package pig

import (
	"context"
	"maps"
	"time"

	"github.com/sluice/sluice/query/internal/engine"
	"github.com/sluice/sluice/query/internal/syntax"
)

// A Session runs scripts, each of which may use what the earlier ones have named.
// It is not safe for concurrent use.
type Session struct {
	Engine     *engine.Engine
	Parameters map[string]string

	names names
}

// names are what scripts have defined.
type names struct {
	relations   map[string]relation
	definitions map[string]definition
	declared    map[string]string
}

// An action is a statement that has an effect.
type action func(context.Context, *engine.Engine) error

// Run runs a script. One with a mistake in it runs nothing, and defines nothing.
func (s *Session) Run(ctx context.Context, source syntax.Source) error {
	actions, err := s.read(source)
	for i := 0; err == nil && i < len(actions); i++ {
		err = actions[i](ctx, s.Engine)
	}
	return err
}

func (s *Session) read(source syntax.Source) (_ []action, err error) {
	defer syntax.Catch(&err)
	defined := names{copied(s.names.relations), copied(s.names.definitions), copied(s.names.declared)}
	source = substitute(source, s.Parameters, defined.declared)
	script := &script{Cursor: syntax.NewCursor(source, syntax.Pig), names: defined, now: time.Now()}
	for script.Token.Kind != syntax.End && !script.AtQuit() {
		script.statement()
	}
	s.names = defined
	return append([]action{script.checkOutputs}, script.actions...), nil
}

func copied[V any](m map[string]V) map[string]V {
	clone := make(map[string]V, len(m))
	maps.Copy(clone, m)
	return clone
}
