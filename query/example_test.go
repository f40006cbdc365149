package query_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/sluice/sluice/query"
)

// The two most played artists of January 2013, in HiveQL.
func Example() {
	ctx := context.Background()
	warehouse, err := os.MkdirTemp("", "warehouse")
	if err != nil {
		log.Fatal(err)
	}
	session, err := query.Open(query.Options{Warehouse: warehouse})
	if err != nil {
		log.Fatal(err)
	}
	result, err := session.Query(ctx, query.HiveQL, `
		CREATE TABLE songs (title STRING, artist STRING, user STRING, date DATE)
		ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t';
		LOAD DATA LOCAL INPATH 'testdata/songs.txt' INTO TABLE songs;

		SELECT artist, count(*) AS plays FROM songs
		WHERE date BETWEEN '2013-01-01' AND '2013-01-31'
		GROUP BY artist ORDER BY plays DESC LIMIT 2`)
	if err := errors.Join(err, session.Close(), os.RemoveAll(warehouse)); err != nil {
		log.Fatal(err)
	}
	for _, row := range result.Rows {
		fmt.Println(row[0].(string), row[1].(int64))
	}
	// Output:
	// Nina Simone 4
	// Miles Davis 3
}

// A result of any size is read a row at a time.
func ExampleSession_Run() {
	ctx := context.Background()
	session, err := query.Open(query.Options{Parameters: map[string]string{"who": "ada"}})
	if err != nil {
		log.Fatal(err)
	}
	script := query.Script{Language: query.PigLatin, Text: `
		songs = LOAD 'testdata/songs.txt' AS (title, artist, user, date);
		hers = FILTER songs BY user == '$who';
		sorted = ORDER hers BY date;
		DUMP sorted;`}
	err = session.Run(ctx, script, query.Handler{Rows: func(_ []query.Column, rows query.Rows) error {
		for row, err := range rows {
			if err != nil {
				return err
			}
			fmt.Println(row.Value(3), row.Value(0))
		}
		return nil
	}})
	if err := errors.Join(err, session.Close()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 2012-12-31 Hyperballad
	// 2013-01-01 Sinnerman
	// 2013-01-09 Blue in Green
	// 2013-01-31 Feeling Good
}

func init() {
	query.Register("initials", func(name string) (initials string) {
		for word := range strings.FieldsSeq(name) {
			initials += string([]rune(word)[0]) + "."
		}
		return initials
	})
}

// A function that init has registered serves both languages.
func ExampleRegister() {
	ctx := context.Background()
	session, err := query.Open(query.Options{})
	if err != nil {
		log.Fatal(err)
	}
	sql, sqlErr := session.Query(ctx, query.HiveQL, "SELECT initials('Nina Simone'), initials(NULL)")
	pig, pigErr := session.Query(ctx, query.PigLatin, `
		songs = LOAD 'testdata/songs.txt' AS (title, artist);
		signed = FOREACH songs GENERATE INITIALS(artist) AS initials;
		artists = DISTINCT signed;
		sorted = ORDER artists BY initials;
		DUMP sorted;`)
	if err := errors.Join(sqlErr, pigErr, session.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(sql.Rows, pig.Rows)
	// Output: [[N.S. <nil>]] [[B.] [M.D.] [N.S.]]
}
