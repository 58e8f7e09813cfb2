package elimination

import "testing"

func TestEqualGraphsShareAPlanThatFitsTheirLimit(t *testing.T) {
	chain := func(length, size int32) *Graph {
		g := &Graph{}
		for v := range length {
			g.AddVariable(size)
			if v > 0 {
				g.AddFactor(v-1, v)
			}
		}
		return g
	}
	var plans Plans
	first := plans.Compile(chain(10, 3), 1000)
	if first == nil || plans.Compile(chain(10, 3), 500) != first {
		t.Fatal("an equal graph has another plan")
	}
	if plans.Compile(chain(10, 3), first.Cells()-1) != nil {
		t.Error("a shared plan passes the limit")
	}
	for _, other := range []*Graph{chain(11, 3), chain(10, 4), chain(10, 200)} {
		if got, want := plans.Compile(other, 1<<20), Compile(other, 1<<20); got.Cells() != want.Cells() {
			t.Errorf("the plan has %d cells, want %d", got.Cells(), want.Cells())
		}
	}
}
