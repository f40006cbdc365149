package hive

// A refusal is how some construct that is not supported begins, and what to say of it.
type refusal struct {
	phrases []string
	what    string // if the phrase does not name it
	instead string
}

// refuse gives up, by name, at any of the constructs.
func (p parser) refuse(constructs []refusal) {
	for _, r := range constructs {
		for _, phrase := range r.phrases {
			if !p.At(phrase) {
				continue
			}
			if r.what != "" {
				phrase = r.what
			}
			p.unsupported(p.Token.Pos, phrase, r.instead)
		}
	}
}

func (p parser) unsupported(pos int, what, instead string) {
	if instead != "" {
		instead = "; " + instead
	}
	p.Fail(pos, "%s is not supported%s", what, instead)
}

const useJoin = "join with a subquery in FROM instead"

// unsupportedClauses may follow an expression or a table, where they must not pass for an alias.
var unsupportedClauses = []refusal{
	{phrases: []string{"OVER", "IGNORE NULLS", "RESPECT NULLS"}, what: "a window function (OVER)"},
	{phrases: []string{
		"WINDOW", "QUALIFY", "LATERAL VIEW", "TABLESAMPLE", "PIVOT", "UNPIVOT", "COLLATE", "WITHIN GROUP",
		"AT TIME ZONE", "SIMILAR TO", "CONNECT BY", "FOR UPDATE", "FOR SYSTEM_TIME", "FOR SYSTEM_VERSION", "INTO",
	}},
	{phrases: []string{"WITH ROLLUP", "WITH CUBE", "GROUPING SETS"}, instead: useUnion},
	{phrases: []string{"INTERSECT", "EXCEPT", "MINUS"}, instead: "use a join"},
	{phrases: []string{"SORT BY", "CLUSTER BY", "DISTRIBUTE BY"}, instead: "use ORDER BY, or leave it out"},
	{phrases: []string{"LEFT SEMI JOIN", "SEMI JOIN"}, instead: "join with a SELECT DISTINCT of the keys"},
	{phrases: []string{"LEFT ANTI JOIN", "ANTI JOIN"}, instead: "use a LEFT JOIN, and keep the rows whose right key IS NULL"},
	{phrases: []string{"NATURAL"}, what: "NATURAL JOIN", instead: "name the columns with USING"},
	{phrases: []string{"ASOF JOIN", "ASOF LEFT", "POSITIONAL JOIN"}},
	{phrases: []string{"FETCH FIRST", "FETCH NEXT"}, instead: "use LIMIT"},
	{phrases: []string{"OFFSET"}, what: "OFFSET without LIMIT"},
	{phrases: []string{"FILTER ("}, what: "FILTER", instead: "put a CASE inside the aggregate"},
	{phrases: []string{"ILIKE", "NOT ILIKE"}, instead: "use lower(...) LIKE"},
	{phrases: []string{"ESCAPE"}, instead: `a backslash escapes % and _`},
	{phrases: []string{"ISNULL", "NOTNULL"}, instead: "use IS NULL or IS NOT NULL"},
	{phrases: []string{"<<", ">>"}},
	{phrases: []string{"["}, what: "an element of an ARRAY or MAP"},
	{phrases: []string{"::"}, instead: "use CAST"},
	{phrases: []string{"AS ("}, what: "a list of aliases"},
}

const useUnion = "use a GROUP BY for each level, and UNION ALL"

// unsupportedOperands may stand where an expression begins.
var unsupportedOperands = []refusal{
	{phrases: []string{"( SELECT", "( WITH", "SELECT"}, what: "a subquery outside FROM", instead: useJoin},
	{phrases: []string{"EXISTS ("}, what: "EXISTS", instead: useJoin},
	{phrases: []string{"ANY (", "SOME (", "ALL ("}, what: "a comparison with ANY, SOME or ALL"},
	{phrases: []string{"ROLLUP ("}, what: "ROLLUP", instead: useUnion},
	{phrases: []string{"CUBE ("}, what: "CUBE", instead: useUnion},
	{phrases: []string{"GROUPING SETS"}, instead: useUnion},
	{phrases: []string{"TRANSFORM ("}, what: "TRANSFORM", instead: "Pig's STREAM runs commands"},
	{phrases: []string{"ARRAY (", "MAP (", "STRUCT (", "NAMED_STRUCT ("}, what: "an ARRAY, MAP or STRUCT"},
	{phrases: []string{"TRIM ( BOTH", "TRIM ( LEADING", "TRIM ( TRAILING"}, what: "TRIM with FROM", instead: "use trim, ltrim or rtrim"},
}

// unsupportedTables may stand where a table's name is expected.
var unsupportedTables = []refusal{
	{phrases: []string{"LATERAL (", "LATERAL TABLE"}, what: "LATERAL"},
	{phrases: []string{"UNIQUEJOIN"}},
}

var unsupportedTypes = []refusal{
	{phrases: []string{"ARRAY", "MAP", "STRUCT", "UNIONTYPE", "INTERVAL"}, instead: "a column's type is a number, BOOLEAN, STRING, DATE or TIMESTAMP"},
	{phrases: []string{"BINARY"}, instead: "a STRING holds any bytes"},
	{phrases: []string{"TIMESTAMP WITH", "TIMESTAMPLOCALTZ"}, what: "a TIMESTAMP with a time zone"},
}

var unsupportedConstraints = []refusal{
	{phrases: []string{"NOT NULL", "PRIMARY KEY", "FOREIGN KEY", "CONSTRAINT", "UNIQUE (", "CHECK ("}, what: "a constraint"},
}

var unsupportedStorage = []refusal{
	{phrases: []string{"CLUSTERED BY", "SKEWED BY", "PARTITIONED BY SPEC", "STORED BY"}},
	{phrases: []string{"USING"}, instead: "write STORED AS PARQUET, or ROW FORMAT"},
}

var unsupportedStatements = []refusal{
	{phrases: []string{
		"CREATE VIEW", "CREATE OR REPLACE VIEW", "CREATE MATERIALIZED VIEW", "CREATE TEMPORARY VIEW",
		"ALTER VIEW", "DROP VIEW", "SHOW VIEWS",
	}, instead: "use WITH, or CREATE TABLE AS"},
	{phrases: []string{
		"CREATE DATABASE", "CREATE SCHEMA", "DROP DATABASE", "DROP SCHEMA", "ALTER DATABASE", "DESCRIBE DATABASE",
	}, instead: "the only database is default"},
	{phrases: []string{
		"CREATE FUNCTION", "CREATE TEMPORARY FUNCTION", "CREATE TEMPORARY MACRO", "DROP FUNCTION", "ADD JAR", "ADD FILE", "ADD ARCHIVE",
	}, instead: "a Go program can register functions"},
	{phrases: []string{"UPDATE", "DELETE", "MERGE", "TRUNCATE"}, instead: "use INSERT OVERWRITE"},
	{phrases: []string{"INSERT OVERWRITE DIRECTORY", "INSERT OVERWRITE LOCAL DIRECTORY"}, instead: "use CREATE TABLE ... LOCATION ... AS SELECT"},
	{phrases: []string{"FROM"}, what: "a statement that begins with FROM", instead: "write each INSERT or SELECT with its own FROM"},
	{phrases: []string{"SHOW CREATE TABLE", "SHOW TBLPROPERTIES", "SHOW TABLE EXTENDED"}, instead: "use DESCRIBE FORMATTED"},
	{phrases: []string{"DFS", "!"}, what: "a shell command", instead: "run sluice dfs, or the command, from the shell"},
	{phrases: []string{
		"CREATE TEMPORARY TABLE", "CREATE TEMPORARY EXTERNAL TABLE", "CREATE TRANSACTIONAL TABLE", "CREATE OR REPLACE TABLE",
		"CREATE INDEX", "DROP INDEX", "DESCRIBE FUNCTION", "DESC FUNCTION", "ANALYZE TABLE", "EXPLAIN ANALYZE", "WITH RECURSIVE",
		"EXPORT", "IMPORT", "GRANT", "REVOKE", "LOCK", "UNLOCK", "START TRANSACTION", "COMMIT", "ROLLBACK", "SOURCE", "RESET", "SET ROLE",
	}},
}
