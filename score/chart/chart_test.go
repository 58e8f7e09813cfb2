package chart

import (
	"bytes"
	"encoding/xml"
	"slices"
	"testing"

	"github.com/athanor/athanor/score"
)

func TestLabelsStayTextInSVG(t *testing.T) {
	var image bytes.Buffer
	line := Line{Name: "Zo\xeb\x01.result", Points: []score.Point{{}, {X: 1, Y: 1}}}
	if err := Write(&image, SVG, []Panel{{Title: `<b>&"東京"`, Lines: []Line{line}}}); err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal(image.Bytes(), &svg); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`<b>&"東京"`, "Zo\ufffd\ufffd.result"} {
		if !slices.Contains(svg.Texts, want) {
			t.Errorf("%q is not among %q", want, svg.Texts)
		}
	}
}
