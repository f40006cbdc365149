package pig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/query/internal/syntax"
)

// A definition is what DEFINE names: a function with its arguments, or else a command.
type definition struct {
	function string
	args     []string
	command  plan.Stream // without its input and schema
}

func (s *script) define() {
	name := s.Take(syntax.Word, "a name").Text
	switch {
	case s.At("("):
		s.failf("macros are not supported")
	case s.Token.Kind != syntax.Quoted:
		s.definitions[name] = s.functionSpec()
		return
	}
	command := s.command()
	for {
		switch s.Refuse("CACHE", "STDERR"); {
		case s.Accept("SHIP ("):
			for more := true; more; more = s.Accept(",") {
				s.blame = s.Token.Pos
				s.ship(&command, s.path())
			}
		case s.Accept("INPUT ("):
			command.In = s.pipe("stdin")
		case s.Accept("OUTPUT ("):
			command.Out = s.pipe("stdout")
		default:
			s.definitions[name] = definition{command: command}
			return
		}
		s.Expect(")")
	}
}

// functionSpec reads a function's name with any constant arguments, or a name that has been given to those.
func (s *script) functionSpec() definition {
	d := definition{function: s.dottedName("the name of a function")}
	if s.Accept("(") {
		for more := !s.At(")"); more; more = s.Accept(",") {
			d.args = append(d.args, s.Take(syntax.String, "an argument in quotes").Text)
		}
		s.Expect(")")
	}
	if earlier := s.definitions[d.function]; earlier.function != "" && d.args == nil {
		return earlier
	}
	return d
}

func (s *script) pipe(name string) format.Format {
	if s.Token.Kind == syntax.String {
		s.Fail(s.Token.Pos, "a file in the place of %s is not supported", name)
	}
	s.Expect(name)
	f := s.using("")
	if f.Kind != format.Delimited {
		s.failf("a command reads and writes delimited text; use PigStreaming")
	}
	return f
}

var interpreters = []string{"python", "perl", "ruby", "php", "node", "Rscript", "sh", "bash"}

// command reads one in back quotes. As Pig does, it ships the program, or the script of an
// interpreter, if that is a file here with a relative path.
func (s *script) command() plan.Stream {
	s.blame = s.Token.Pos
	command := plan.Stream{Command: strings.TrimSpace(s.Next().Text), In: pigStorage, Out: pigStorage}
	words := strings.Fields(command.Command)
	if len(words) == 0 {
		s.failf("the command is empty")
	}
	program, before := words[0], 0
	if slices.Contains(interpreters, strings.TrimRight(filepath.Base(program), "0123456789.")) {
		if i := slices.IndexFunc(words[1:], func(word string) bool { return word[0] != '-' }); i >= 0 {
			program, before = words[1+i], len(strings.Join(words[:1+i], " "))
		}
	}
	if info, err := os.Stat(program); err == nil && info.Mode().IsRegular() && !filepath.IsAbs(program) {
		s.ship(&command, program)
		command.Command = command.Command[:before] + strings.Replace(command.Command[before:], program, "./"+filepath.Base(program), 1)
	}
	return command
}

// ship adds a file, which is a local one even if the data is on a cluster.
func (s *script) ship(command *plan.Stream, path string) {
	if !strings.Contains(path, "://") {
		_, err := os.Stat(path)
		s.Check(s.blame, err)
		path, err = filepath.Abs(path)
		s.Check(s.blame, err)
		path = "file://" + path
	}
	if !slices.Contains(command.Ship, path) {
		command.Ship = append(command.Ship, path)
	}
}

func (s *script) stream() relation {
	_, r := s.input()
	s.Expect("THROUGH")
	var command plan.Stream
	if s.Token.Kind == syntax.Quoted {
		command = s.command()
	} else if name := s.Take(syntax.Word, "a command in back quotes, or its name"); s.definitions[name.Text].command.Command != "" {
		command = s.definitions[name.Text].command
	} else {
		s.Fail(name.Pos, "there is no command %s; put it in back quotes, or DEFINE it", name.Text)
	}
	var fields []field
	command.Input, command.In = s.written(r, command.In)
	command.Out, fields = s.layout(command.Out)
	command.Out.BlankRows, command.Schema = true, columnFields(fields)
	return over(&command, fields)
}
