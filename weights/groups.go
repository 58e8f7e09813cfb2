package weights

import (
	"slices"

	"github.com/athanor/athanor/logic"
)

// maxGroup is the most variables whose curvature together costs less than the steps that it spares.
const maxGroup = 64

// groups puts together the variables whose clauses name the same constant of a large type, such as
// all weights of one word. Those that name none go together too.
func (l *learner) groups() [][]int32 {
	names := make([]string, l.space.Size())
	domains := l.Model.Databases[0].Domains
	for _, f := range l.Model.Theory.Features {
		v, largest := l.space.VariableOf[f.Weight], maxGroup
		if v < 0 {
			continue
		}
		f.EachLiteral(func(literal logic.Literal) {
			for column, arg := range literal.Args {
				if literal.Pred != nil && !arg.IsVar() && domains[literal.Pred.Args[column].ID].Len() > largest {
					names[v], largest = arg.Constant, domains[literal.Pred.Args[column].ID].Len()
				}
			}
		})
	}
	var byName [][]int32
	numbers := map[string]int{}
	for v, name := range names {
		number, isKnown := numbers[name]
		if !isKnown {
			number, byName = len(byName), append(byName, nil)
			numbers[name] = number
		}
		byName[number] = append(byName[number], int32(v))
	}
	var groups [][]int32
	for _, variables := range byName {
		groups = slices.AppendSeq(groups, slices.Chunk(variables, maxGroup))
	}
	return groups
}
