package main

import (
	"fmt"
	"io"
	"math"
)

// learnHomophily draws the topics, and then friends who share one with planted odds. Given
// the topics, the friendships are independent, so their pseudo-likelihood recovers those odds.
func learnHomophily(t *trial, people int) (string, func(outcome)) {
	const values, friends, planted = 5, 3, 1.0
	random := seeded(people)
	topicOf := make([]int, people)
	for i := range topicOf {
		topicOf[i] = random.IntN(values)
	}
	t.write("model.mln", "Friends(person,person)\nTopic(person,topic!)\nFriends(x,y) ^ Topic(x,k) => Topic(y,k)\n")
	t.generate("data.db", func(w io.Writer) {
		for x, topic := range topicOf {
			fmt.Fprintf(w, "Topic(P%d,K%d)\n", x, topic)
			for found := 0; found < friends; {
				y := random.IntN(people)
				if topicOf[y] == topic || random.Float64() < math.Exp(-planted) {
					fmt.Fprintf(w, "Friends(P%d,P%d)\n", x, y)
					found++
				}
			}
		}
	})
	return "learnwts -g -i model.mln -t data.db -o out.txt", func(o outcome) {
		checkConverged(t, o)
		total := 0.0
		for text, weight := range t.learned() {
			if len(text) > len("Friends(a1,a2)") {
				total += weight
			}
		}
		t.recovers("the weight of sharing a topic", total, planted, 0.02)
	}
}
