// Command blp learns Bayesian logic programs and answers queries with them.
package main

import (
	"github.com/athanor/athanor/internal/cli"
)

func main() {
	cli.Main(cli.Command{
		Name:    "blp",
		Summary: "learn Bayesian logic programs and answer queries with them",
		Examples: []string{
			"blp learn -i decl.mln -t a.db,b.db -target advisedBy -o out.blp",
			"blp query -i out.blp -e c.db -q advisedBy",
		},
		Commands: []cli.Command{learnCommand(), fitCommand(), queryCommand(), validateCommand()},
	})
}
