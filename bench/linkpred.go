package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

func init() {
	public := func(name, folder, ending string, mrr float64, g goal) workload {
		return workload{
			name: "linkpred-" + name, about: "learn rules on " + folder + ", and rank its test triples", data: "kg/" + folder, goal: g,
			run: func(t *trial) { predictLinks(t, t.data("."), t.readParts(ending), mrr) },
		}
	}
	register(
		public("kinships", "kinships", ".txt", 0.81, goal{wall: 5 * time.Second}),
		public("umls", "umls", ".txt", 0.96, goal{wall: 5 * time.Second}),
		public("wn18rr", "wn18rr", ".txt.gz", 0.53, goal{wall: 20 * time.Second}),
		public("codex", "codex-m", ".txt.gz", 0.35, goal{wall: 20 * time.Second}),
		public("fb15k", "fb15k-237", ".txt.gz", 0.37, goal{wall: 90 * time.Second, bytes: 1e9}),
		workload{
			name: "linkpred-10m", about: "find rules planted among 10 million skewed triples of 500 relations",
			goal: goal{wall: 5 * time.Minute, bytes: 3e9}, run: findPlantedRules(10_000_000, 500),
		},
	)
}

// linkQuery is a triple with ? for one end.
type linkQuery [3]string

// answerSets holds the answers to both queries of some triples.
type answerSets map[linkQuery]map[string]bool

func (sets answerSets) add(head, relation, tail string) {
	for query, answer := range map[linkQuery]string{{head, relation, "?"}: tail, {"?", relation, tail}: head} {
		if sets[query] == nil {
			sets[query] = map[string]bool{}
		}
		sets[query][answer] = true
	}
}

// linkParts holds what a benchmark knows of a graph without asking the program.
type linkParts struct{ train, valid, test answerSets }

func (t *trial) readParts(ending string) linkParts {
	read := func(part string) answerSets {
		sets := answerSets{}
		for line := range strings.Lines(t.read(t.unpack(part + ending))) {
			fields := strings.Fields(line)
			sets.add(fields[0], fields[1], fields[2])
		}
		return sets
	}
	return linkParts{read("train"), read("valid"), read("test")}
}

// table reads tab-separated output as rows by column name.
func (t *trial) table(text string) (rows []map[string]string) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = '\t'
	records, err := reader.ReadAll()
	t.check(err)
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func (t *trial) number(text string) float64 {
	x, err := strconv.ParseFloat(text, 64)
	t.check(err)
	return x
}

// predictLinks believes the MRR that score prints only if it fits the answers that rank gives.
func predictLinks(t *trial, folder string, parts linkParts, goal float64) {
	t.time("linkpred", "learn", "-o", "model", folder)
	overall := t.table(t.time("linkpred", "score", "-i", "model", folder).stdout)[0]
	mrr := t.number(overall["mrr"])
	least, most := rankedMRR(t, folder, parts)
	if mrr < least || mrr > most {
		t.failf("score gives an MRR of %.4f, but rank's answers put it between %.4f and %.4f", mrr, least, most)
	}
	t.expect(mrr >= goal, "MRR %.3f (goal %.2f; %.3f to %.3f by rank's answers; %.3f by frequency alone), Hits@1 %.3f, Hits@10 %.3f",
		mrr, goal, least, most, frequencyMRR(parts), t.number(overall["hits1"]), t.number(overall["hits10"]))
}

// rankedMRR bounds the filtered MRR from the first answers to each test query.
func rankedMRR(t *trial, folder string, parts linkParts) (least, most float64) {
	var queries []linkQuery
	t.generate("queries.tsv", func(w io.Writer) {
		for query := range parts.test {
			queries = append(queries, query)
			fmt.Fprintln(w, strings.Join(query[:], "\t"))
		}
	})
	const top = 20
	result := t.exec("linkpred", "rank", "-i", "model", "-f", "queries.tsv", "-top", strconv.Itoa(top), folder)
	loading := t.exec("linkpred", "rank", "-i", "model", "-q", strings.Join(queries[0][:], "\t"), folder)
	each := (result.CPU - loading.CPU) / time.Duration(len(queries))
	t.expect(each < time.Millisecond, "%v of CPU time for each of %d queries, once loaded (goal 1ms)", each.Round(time.Microsecond), len(queries))
	chances := make([]map[string]float64, len(queries))
	for i := range chances {
		chances[i] = map[string]float64{}
	}
	for _, row := range t.table(result.stdout) {
		chances[int(t.number(row["query"]))-1][row["entity"]] = t.number(row["probability"])
	}
	total := 0.0
	for i, query := range queries {
		var rivals []float64
		lowest := 1.0
		for entity, chance := range chances[i] {
			if parts.train[query][entity] {
				t.failf("%s is a known answer to %v", entity, query)
			}
			if !parts.valid[query][entity] && !parts.test[query][entity] {
				rivals = append(rivals, chance)
			}
			lowest = min(lowest, chance)
		}
		for answer := range parts.test[query] {
			total++
			reciprocal := 1 / meanRank(chances[i][answer], rivals)
			most += reciprocal
			// At the end of the list, more may tie with it or beat it.
			if chances[i][answer] > lowest {
				least += reciprocal
			}
		}
	}
	const rounding = 1e-9
	return least/total - rounding, most/total + rounding
}

func meanRank(score float64, rivals []float64) float64 {
	rank := 1.0
	for _, rival := range rivals {
		if rival > score {
			rank++
		} else if rival == score {
			rank += 0.5
		}
	}
	return rank
}

// frequencyMRR ranks candidates by how often they answer the relation in training.
// An answer that never does counts as missed.
func frequencyMRR(parts linkParts) float64 {
	type end struct {
		relation string
		isHead   bool
	}
	counts := map[end]map[string]float64{}
	for query, answers := range parts.train {
		key := end{query[1], query[0] == "?"}
		if counts[key] == nil {
			counts[key] = map[string]float64{}
		}
		for answer := range answers {
			counts[key][answer]++
		}
	}
	sorted := map[end][]float64{}
	for key, byEntity := range counts {
		for _, count := range byEntity {
			sorted[key] = append(sorted[key], count)
		}
		slices.Sort(sorted[key])
	}
	sum, total := 0.0, 0.0
	for query, answers := range parts.test {
		key := end{query[1], query[0] == "?"}
		var filtered []float64
		for _, part := range []answerSets{parts.train, parts.valid, parts.test} {
			for answer := range part[query] {
				filtered = append(filtered, counts[key][answer])
			}
		}
		for answer := range answers {
			total++
			if count := counts[key][answer]; count > 0 {
				below, _ := slices.BinarySearch(sorted[key], count)
				notAbove, _ := slices.BinarySearch(sorted[key], count+1)
				among := float64(len(sorted[key])-notAbove) + float64(notAbove-below)/2
				sum += 1 / (2 + among - meanRank(count, filtered))
			}
		}
	}
	return sum / total
}

// plantedRules hold for nine in ten of their bodies. Their entities have the
// random triples too.
var plantedRules = []string{
	"employs(y,x) => worksFor(x,y)",
	"bornIn(x,a) ^ partOf(a,y) => citizenOf(x,y)",
	"wrote(x,a) ^ cites(b,a) ^ wrote(y,b) => influenced(x,y)",
	"livesIn(x,Land0) => speaks(x,Tongue0)",
}

// findPlantedRules draws heads, tails and relations from Zipf laws, as mineSkewed
// does. It holds out a few random triples, and a few that the rules conclude.
func findPlantedRules(triples, relations int) func(*trial) {
	return func(t *trial) {
		random := rand.New(rand.NewPCG(1, 0))
		entities, cases := triples/10, triples/200
		var valid, test strings.Builder
		concluded := linkParts{test: answerSets{}}
		t.generate("train.tsv", func(w io.Writer) {
			written := 0
			state := func(to io.Writer, head, relation, tail string) {
				fmt.Fprintf(to, "%s\t%s\t%s\n", head, relation, tail)
				written++
			}
			hub := func() string { return fmt.Sprint("e", zipfRank(random, entities, 0.8)) }
			conclude := func(head, relation, tail string) {
				switch draw := random.IntN(100); {
				case draw < 2:
					state(&valid, head, relation, tail)
				case draw < 4:
					state(&test, head, relation, tail)
					concluded.test.add(head, relation, tail)
				case draw < 90:
					state(w, head, relation, tail)
				}
			}
			// Each role has entities of its own, from the less frequent half.
			role := func(role, number int) string { return fmt.Sprint("e", entities/2+role*cases+number) }
			for i := range cases {
				person, firm, town, land := role(0, i), role(1, random.IntN(cases/5)), role(2, i/10), role(3, i/100)
				state(w, firm, "employs", person)
				conclude(person, "worksFor", firm)
				state(w, person, "bornIn", town)
				if i%10 == 0 {
					state(w, town, "partOf", land)
				}
				conclude(person, "citizenOf", land)
				state(w, person, "wrote", role(4, i))
				state(w, role(6, i), "wrote", role(5, i))
				state(w, role(5, i), "cites", role(4, i))
				conclude(person, "influenced", role(6, i))
				home := random.IntN(10)
				state(w, person, "livesIn", fmt.Sprint("Land", home))
				if random.IntN(10) > 0 {
					state(w, person, "speaks", fmt.Sprint("Tongue", home))
				}
			}
			for written < triples {
				to := w
				if draw := random.IntN(1000); draw < 2 {
					to = []io.Writer{&valid, &test}[draw]
				}
				state(to, hub(), fmt.Sprint("r", zipfRank(random, relations, 0.5)), hub())
			}
		})
		t.write("valid.tsv", valid.String())
		t.write("test.tsv", test.String())
		t.time("linkpred", "learn", "-o", "model", ".")
		t.time("linkpred", "score", "-i", "model", ".")

		rules := t.table(t.exec("linkpred", "rules", "-i", "model").stdout)
		for _, planted := range plantedRules {
			at := slices.IndexFunc(rules, func(row map[string]string) bool { return row["rule"] == planted })
			if at < 0 || t.number(rules[at]["weight"]) <= 0 {
				t.failf("the rule %s is missing, or has no positive weight", planted)
			}
			if confidence := t.number(rules[at]["confidence"]); confidence < 0.7 || confidence > 0.97 {
				t.failf("the rule %s has a confidence of %.2f", planted, confidence)
			}
		}
		// Heads compete with the tenth of the bodies that has no conclusion, but tails do not.
		for query := range concluded.test {
			if query[0] == "?" {
				delete(concluded.test, query)
			}
		}
		least, _ := rankedMRR(t, ".", concluded)
		t.expect(least >= 0.95, "all planted rules are among the %d; MRR %.3f on the held-out tails that they conclude", len(rules), least)
	}
}
