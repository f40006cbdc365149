// Generate writes the tables of package tpch.
//
//	generate SCALE DIR
//
// Beside them it puts the statements that declare them: sluice.sql, duckdb.sql and spark.sql.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"strconv"

	"github.com/sluice/sluice/bench/tpch"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: generate SCALE DIR")
	}
	if err := generate(os.Args[1], os.Args[2]); err != nil {
		log.Fatal("generate: ", err)
	}
}

func generate(scaleText, dir string) error {
	scale, err := strconv.ParseFloat(scaleText, 64)
	if err != nil {
		return err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := tpch.Generate(dir, scale); err != nil {
		return err
	}
	save := func(name, script string) error { return os.WriteFile(filepath.Join(dir, name), []byte(script), 0o666) }
	return errors.Join(save("sluice.sql", tpch.HiveTables(dir)), save("duckdb.sql", tpch.DuckDBViews(dir)), save("spark.sql", tpch.SparkViews(dir)))
}
