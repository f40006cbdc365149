package hive

import (
	"strings"

	"github.com/sluice/sluice/query/internal/syntax"
)

var verbs = strings.Fields("SELECT WITH INSERT CREATE LOAD DROP ALTER MSCK SHOW DESCRIBE SET USE EXPLAIN")

func (p parser) statement() statement {
	p.refuse(unsupportedStatements)
	switch first := p.Token; {
	case p.At("SELECT") || p.At("(") || p.At("VALUES"):
		return showRows{first.Pos, p.query()}
	case p.At("WITH"):
		tables := p.commonTables()
		if p.refuse(unsupportedStatements); p.Accept("INSERT") {
			return p.insert(tables)
		}
		return showRows{first.Pos, with{tables, p.queryFrom(p.operand())}}
	case p.Accept("INSERT"):
		return p.insert(nil)
	case p.Accept("CREATE"):
		return p.create()
	case p.Accept("LOAD"):
		return p.load()
	case p.Accept("DROP"):
		p.Expect("TABLE")
		s := drop{ifExists: p.Accept("IF EXISTS"), table: p.tableName()}
		p.Accept("PURGE")
		return s
	case p.Accept("ALTER"):
		return p.alter()
	case p.Accept("MSCK"):
		p.Accept("REPAIR")
		p.Expect("TABLE")
		s := repair{p.tableName()}
		p.Accept("ADD PARTITIONS", "DROP PARTITIONS", "SYNC PARTITIONS")
		return s
	case p.Accept("SHOW"):
		return p.show()
	case p.Accept("DESCRIBE", "DESC"):
		s := describe{formatted: isName(p.Peek(1)) && p.Accept("FORMATTED", "EXTENDED"), table: p.tableName()}
		if p.Token.Kind == syntax.Word || p.Token.Kind == syntax.Quoted {
			p.unsupported(p.Token.Pos, "DESCRIBE of a column or a partition", "")
		}
		return s
	case p.Accept("SET"):
		return p.set()
	case p.Accept("USE"):
		p.checkDatabase(p.name("a database's name"))
		return use{}
	case p.Accept("EXPLAIN"):
		return p.explain()
	case first.Kind == syntax.Word && syntax.Suggest(first.Text, verbs) != "":
		p.Fail(first.Pos, "no statement begins with %s%s", first.Text, syntax.Suggest(first.Text, verbs))
	}
	p.Expected("a statement, such as SELECT")
	return nil
}

func (p parser) explain() statement {
	p.Accept("EXTENDED")
	p.Refuse("FORMATTED", "DEPENDENCY", "AUTHORIZATION", "LOCKS", "VECTORIZATION", "CBO", "AST")
	pos := p.Token.Pos
	var s statement
	if !p.At("EXPLAIN") {
		s = p.statement()
	}
	explained, plans := s.(planner)
	if c, creates := s.(create); !plans || creates && c.query == nil {
		p.Fail(pos, "EXPLAIN takes SELECT, INSERT or CREATE TABLE AS")
	}
	return explain{explained}
}

func (p parser) show() statement {
	switch {
	case p.Accept("TABLES"):
		if p.Accept("IN", "FROM") {
			p.checkDatabase(p.name("a database's name"))
		}
		if p.Accept("LIKE") || p.Token.Kind == syntax.String {
			return showTables{p.string("a pattern")}
		}
		return showTables{"*"}
	case p.Accept("PARTITIONS"):
		s := showPartitions{p.tableName()}
		if p.At("PARTITION") || p.At("WHERE") {
			p.unsupported(p.Token.Pos, "showing only some partitions", "use SELECT DISTINCT")
		}
		return s
	case p.Accept("COLUMNS IN", "COLUMNS FROM"):
		return showColumns{p.tableName()}
	case p.Accept("DATABASES", "SCHEMAS"):
		return showDatabases{}
	case p.Accept("FUNCTIONS"):
		return showFunctions{}
	case p.Token.Kind == syntax.Word:
		p.unsupported(p.Token.Pos, "SHOW "+strings.ToUpper(p.Token.Text), "SHOW takes TABLES, PARTITIONS, COLUMNS IN, DATABASES or FUNCTIONS")
	}
	p.Expected("TABLES")
	return nil
}

func (p parser) alter() statement {
	p.Expect("TABLE")
	s := addPartitions{table: p.tableName()}
	if p.Accept("RECOVER PARTITIONS") {
		return repair{s.table}
	}
	if !p.At("ADD PARTITION") && !p.At("ADD IF") {
		what := p.Take(syntax.Word, "ADD PARTITION")
		if p.Accept("IF EXISTS"); p.Token.Kind == syntax.Word {
			what.Text += " " + p.Token.Text
		}
		p.unsupported(what.Pos, "ALTER TABLE "+strings.ToUpper(what.Text), "ALTER TABLE can only ADD PARTITION")
	}
	p.Next()
	s.ifNotExists = p.Accept("IF NOT EXISTS")
	for len(s.partitions) == 0 || p.Accept(",") || p.At("PARTITION") {
		if !p.At("PARTITION") {
			p.Expected("PARTITION")
		}
		partition := newPartition{spec: p.partitionSpec()}
		if p.Accept("LOCATION") {
			partition.location = p.path()
		}
		s.partitions = append(s.partitions, partition)
	}
	return s
}

func (p parser) path() string {
	path := p.string("a path")
	if path == "" {
		p.Fail(p.Last.Pos, "the path is empty")
	}
	return path
}

// partitionSpec reads PARTITION and its list, if they are there.
func (p parser) partitionSpec() []partitionKey {
	if !p.Accept("PARTITION") {
		return nil
	}
	return list(p, func() partitionKey {
		key := partitionKey{name: p.anyName("a partition column")}
		if p.Accept("=") {
			key.value = p.expression()
		}
		return key
	})
}

func (p parser) load() statement {
	p.Expect("DATA")
	s := load{local: p.Accept("LOCAL")}
	p.Expect("INPATH")
	s.pos, s.path = p.Token.Pos, p.path()
	s.overwrite = p.Accept("OVERWRITE")
	p.Expect("INTO TABLE")
	s.table, s.spec = p.tableName(), p.partitionSpec()
	p.Refuse("INPUTFORMAT")
	return s
}

func (p parser) insert(tables []aliased) statement {
	if !p.Accept("INTO", "OVERWRITE") {
		p.Expected("INTO or OVERWRITE")
	}
	s := insert{overwrite: p.Last.Is("OVERWRITE")}
	p.Accept("TABLE")
	s.table, s.spec, s.columns = p.tableName(), p.partitionSpec(), p.columnNames()
	p.Refuse("IF NOT EXISTS")
	if s.pos, s.query = p.Token.Pos, p.query(); tables != nil {
		s.query = with{tables, s.query}
	}
	return s
}
