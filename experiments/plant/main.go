// Command plant writes tables of invented customers and referrals. Package
// customers gives the model that they are sampled from.
package main

import (
	"context"

	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/testkit/customers"
)

func main() {
	customersPath, referralsPath, count, seed := "customers.csv", "referrals.csv", 2000, uint64(1)
	cli.Main(cli.Command{
		Name:     "plant",
		Summary:  "write tables of customers and referrals, sampled from a known model",
		Examples: []string{"go run ./experiments/plant -n 2000"},
		Groups: []cli.Group{{Title: "Options", Flags: []*cli.Flag{
			cli.Int(&count, "n", "invent `N` customers").Between(1, 1e8),
			cli.Int(&seed, "seed", "draw them from seed `N`"),
			cli.Output(&customersPath, "customers", "write the customers to `FILE`"),
			cli.Output(&referralsPath, "referrals", "write the referrals to `FILE`"),
		}}},
		Run: func(ctx context.Context, _ *cli.Env) error {
			tables := customers.Generate(count, seed)
			return files.WriteAll(ctx,
				files.Output{Path: customersPath, Write: tables.WriteCustomers},
				files.Output{Path: referralsPath, Write: tables.WriteReferrals})
		},
	})
}
