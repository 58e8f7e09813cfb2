package holdout

import (
	"fmt"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

// An author's records are too many for one fold, and are listed first. Those of a paper are not.
func TestTheRecordsOfOneEntityShareAFold(t *testing.T) {
	const records, papers = 60, 10
	var data strings.Builder
	for x := range records {
		for y := range records {
			fmt.Fprintf(&data, "SameAuthor(R%d,R%d)\n", x, y)
			if x%papers == y%papers {
				fmt.Fprintf(&data, "SamePaper(R%d,R%d)\n", x, y)
			}
		}
	}
	m, err := oracle.Case{Model: "SameAuthor(r,r)\nSamePaper(r,r)\nSamePaper(x,y) => SameAuthor(x,y)", Data: data.String()}.Load(model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	author, paper := m.Signature.Predicate("SameAuthor"), m.Signature.Predicate("SamePaper")
	items, same := NewItemFolds(m.Databases[0], []*logic.Predicate{author, paper}), m.Databases[0].Relations[paper.ID].True
	for row := range same.Len() {
		if fold, touched := items.Of(paper, same.Row(row)); touched != 1<<fold {
			t.Fatalf("the records %v are in the folds %b", same.Row(row), touched)
		}
	}
}
