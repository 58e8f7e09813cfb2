package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/athanor/athanor/internal/engine/elimination"
)

// Seeded generators of data whose labels follow known weights.

const (
	meanDegree = 10
	maxDegree  = 1000
)

// The planted weights of friends and smokers. Each of the two clauses of the
// formula on friends has the weight plantedFriends.
const (
	plantedCauses  = 1.5
	plantedFriends = 0.05
	plantedSmokes  = 0.8
	plantedCancer  = -1.0
)

const smokersModel = `Friends(person,person)
Smokes(person)
Cancer(person)
Smokes(x) => Cancer(x)
Friends(x,y) => (Smokes(x) <=> Smokes(y))
`

const transitivity = "Friends(x,y) ^ Friends(y,z) => Friends(x,z)\n"

// society is a graph of mutual friends, with who smokes and who has cancer.
type society struct {
	friends        [][]int32
	smokes, cancer []bool
}

// powerLaw returns the cumulative distribution of degrees from 2 up whose
// exponent gives the wanted mean, or as near as the cap allows.
func powerLaw(limit int) []float64 {
	cumulative := make([]float64, limit+1)
	for low, high := 0.0, 4.0; high-low > 1e-6; {
		exponent, sum := (low+high)/2, 0.0
		for degree := 2; degree <= limit; degree++ {
			weight := math.Pow(float64(degree), -exponent)
			cumulative[degree], sum = cumulative[degree-1]+weight, sum+float64(degree)*weight
		}
		if sum/cumulative[limit] > meanDegree {
			low = exponent
		} else {
			high = exponent
		}
	}
	return cumulative
}

func newSociety(people int, random *rand.Rand) society {
	s := society{make([][]int32, people), make([]bool, people), make([]bool, people)}
	degrees := powerLaw(min(maxDegree, people/2))
	var ends []int32
	for person := range int32(people) {
		for range sort.SearchFloat64s(degrees, (1-random.Float64())*degrees[len(degrees)-1]) {
			ends = append(ends, person)
		}
	}
	random.Shuffle(len(ends), func(i, j int) { ends[i], ends[j] = ends[j], ends[i] })
	for i := 1; i < len(ends); i += 2 {
		if a, b := ends[i-1], ends[i]; a != b {
			s.friends[a], s.friends[b] = append(s.friends[a], b), append(s.friends[b], a)
		}
	}
	for person, friends := range s.friends {
		slices.Sort(friends)
		s.friends[person] = slices.Compact(friends)
	}

	const sweeps = 40
	draw := func(logOdds float64) bool { return random.Float64()*(1+math.Exp(-logOdds)) < 1 }
	number := map[bool]float64{true: 1}
	for range sweeps {
		for person, friends := range s.friends {
			s.cancer[person] = draw(plantedCancer + plantedCauses*number[s.smokes[person]])
			smokers := 0
			for _, friend := range friends {
				if s.smokes[friend] {
					smokers++
				}
			}
			// A pair that differs breaks one clause in each direction.
			pull := 2 * plantedFriends * float64(2*smokers-len(friends))
			s.smokes[person] = draw(plantedSmokes - plantedCauses*(1-number[s.cancer[person]]) + pull)
		}
	}
	return s
}

func (s society) writeFriends(w io.Writer) (facts int) {
	for person, friends := range s.friends {
		for _, friend := range friends {
			fmt.Fprintf(w, "Friends(P%d,P%d)\n", person, friend)
		}
		facts += len(friends)
	}
	return facts
}

func (s society) write(w io.Writer) (friendships int) {
	sign := map[bool]string{false: "!"}
	for person := range s.friends {
		fmt.Fprintf(w, "%sSmokes(P%d)\n%sCancer(P%d)\n", sign[s.smokes[person]], person, sign[s.cancer[person]], person)
	}
	return s.writeFriends(w)
}

const (
	topics       = 10
	wordsPerPage = 100
)

const textModel = "HasWord(word,page)\nTopic(class!,page)\nHasWord(+w,p) => Topic(+c,p)\n"

// corpus is pages of words whose frequencies follow Zipf's law, with a topic each.
type corpus struct {
	planted [][topics]float64
	pages   [][]int
	topics  []int
}

func newCorpus(words, pages int, random *rand.Rand) corpus {
	c := corpus{planted: make([][topics]float64, words)}
	for word := range c.planted {
		for topic := range topics {
			c.planted[word][topic] = random.NormFloat64() / 2
		}
	}
	for page := range pages {
		// Each word is on some page, so that there are as many weights as asked for.
		own := []int{page % words}
		for len(own) < wordsPerPage {
			if word := zipfRank(random, words, 0.99); !slices.Contains(own, word) {
				own = append(own, word)
			}
		}
		c.pages, c.topics = append(c.pages, own), append(c.topics, elimination.Pick(topicsOf(own, c.planted), random.Float64()))
	}
	return c
}

func topicsOf(page []int, weights [][topics]float64) []float64 {
	probabilities := make([]float64, topics)
	for _, word := range page {
		for topic, weight := range weights[word] {
			probabilities[topic] += weight
		}
	}
	elimination.Normalise(probabilities)
	return probabilities
}

func (c corpus) write(w io.Writer, withTopics bool) {
	for page, words := range c.pages {
		if withTopics {
			fmt.Fprintf(w, "Topic(C%d,P%d)\n", c.topics[page], page)
		}
		for _, word := range words {
			fmt.Fprintf(w, "HasWord(W%d,P%d)\n", word, page)
		}
	}
}

const chainModel = `State(time,state!)
Sign(time,sign!)
Next(time,time)
State(t,+s) ^ Next(t,u) => State(u,+r)
Sign(t,+o) => State(t,+s)
`

// A hidden Markov chain in which a state is likelier by these log-odds than each
// other to stay, and to show its own sign.
const (
	chainStates = 5
	plantedStay = 2.0
	plantedShow = 1.5
)

func writeChain(w io.Writer, steps int, random *rand.Rand) {
	favour := func(value int, logOdds float64) int {
		row := make([]float64, chainStates)
		row[value] = logOdds
		elimination.Normalise(row)
		return elimination.Pick(row, random.Float64())
	}
	for step, state := 0, 0; step < steps; step++ {
		state = favour(state, plantedStay)
		fmt.Fprintf(w, "State(%d,S%d)\nSign(%d,O%d)\n", step, state, step, favour(state, plantedShow))
		if step > 0 {
			fmt.Fprintf(w, "Next(%d,%d)\n", step-1, step)
		}
	}
}
