// Command hide copies a database with the facts of some predicates marked unknown.
// Deleting them instead would lose the constants that only they mention.
package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/parser"
)

func main() {
	var predicates []string
	output := files.Stdout
	cli.Main(cli.Command{
		Name:     "hide",
		Summary:  "copy a database with the facts of some predicates marked unknown",
		Examples: []string{"go run ./experiments/hide -q advisedBy music.db -o music.evidence.db"},
		Args:     cli.Args{Usage: "DATABASE", Min: 1, Max: 1},
		Groups: []cli.Group{{Title: "Options", Flags: []*cli.Flag{
			cli.List(&predicates, "q", "hide these `PREDICATES`").Required(),
			cli.Output(&output, "o", "write the copy to `FILE` (default standard output)"),
		}}},
		Run: func(ctx context.Context, env *cli.Env) error {
			text, err := files.OpenText(env.Args[0])
			if err != nil {
				return err
			}
			defer text.Close()
			return files.Write(ctx, output, func(w io.Writer) error {
				return parser.ReadFacts(text, env.Args[0], func(f *parser.Fact) error {
					if !f.IsMapping && slices.Contains(predicates, f.Predicate) {
						f.Truth = parser.Unknown
					}
					_, err := fmt.Fprintln(w, sign(f)+f.Atom())
					return err
				})
			})
		},
	})
}

func sign(f *parser.Fact) string {
	switch f.Truth {
	case parser.False:
		return "!"
	case parser.Unknown:
		return "?"
	case parser.Soft:
		return fmt.Sprint(f.Probability, " ")
	}
	return ""
}
