// Package chart draws line charts as SVG or PNG. It stands apart from package
// score so that only programs that draw carry the fonts.
package chart

import (
	"errors"
	"fmt"
	"image/color"
	"io"
	"math"
	"path/filepath"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/athanor/athanor/score"
)

// Format is a kind of image file.
type Format string

// The formats that Write can produce.
const (
	SVG Format = "svg"
	PNG Format = "png"
)

// FormatOf returns the format that a file's name asks for.
func FormatOf(path string) (Format, error) {
	format := Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")))
	if format != SVG && format != PNG {
		return "", fmt.Errorf("%s: the name of a plot must end in .svg or .png", path)
	}
	return format, nil
}

// Line is one curve. Points that are not finite are left out.
type Line struct {
	// Name appears in the legend, unless it is empty.
	Name   string
	Points []score.Point
	// Markers draws a symbol at each point.
	Markers bool
	// Guide makes it a thin grey line for reference.
	Guide bool
}

// Panel is one pair of axes, with its legend below. Lines take their colours
// in order.
type Panel struct {
	Title, XLabel, YLabel string
	// Unit fixes both axes to the range from 0 to 1.
	Unit  bool
	Lines []Line
}

const (
	panelWidth  = 12 * vg.Centimeter
	panelHeight = 9.5 * vg.Centimeter
	legendRow   = 0.48 * vg.Centimeter
	margin      = 0.4 * vg.Centimeter
	dotsPerInch = 130
)

// maxPanels keeps an image to a size that viewers open.
const maxPanels = 60

// palette is Okabe and Ito's, which colour-blind readers can tell apart.
var palette = []color.RGBA{
	{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255},
	{230, 159, 0, 255}, {86, 180, 233, 255}, {0, 0, 0, 255},
}

// Write draws rows of panels as one image.
func Write(w io.Writer, format Format, rows ...[]Panel) error {
	columns, legendRows := 0, 0
	for _, row := range rows {
		columns = max(columns, len(row))
		for _, panel := range row {
			legendRows = max(legendRows, panel.namedLines())
		}
	}
	switch panels := columns * len(rows); {
	case panels == 0:
		return errors.New("there is nothing to plot")
	case panels > maxPanels:
		return fmt.Errorf("the plot would have %d panels, and the limit is %d", panels, maxPanels)
	}
	legendHeight := vg.Length(legendRows) * legendRow
	width := vg.Length(columns) * panelWidth
	height := vg.Length(len(rows)) * (panelHeight + legendHeight)
	var image vg.CanvasWriterTo = vgsvg.New(width, height)
	if format == PNG {
		image = vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dotsPerInch))}
	}
	canvas, tiles := draw.New(image), draw.Tiles{Rows: len(rows), Cols: columns}
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Path())
	for y, row := range rows {
		for x, panel := range row {
			tile := draw.Crop(tiles.At(canvas, x, y), margin, -margin, margin, -margin)
			if err := panel.draw(tile, legendHeight); err != nil {
				return err
			}
		}
	}
	_, err := image.WriteTo(w)
	return err
}

func (panel Panel) namedLines() int {
	count := 0
	for _, line := range panel.Lines {
		if line.Name != "" {
			count++
		}
	}
	return count
}

func (panel Panel) draw(canvas draw.Canvas, legendHeight vg.Length) error {
	p, legend := plot.New(), plot.NewLegend()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = legible(panel.Title), panel.XLabel, panel.YLabel
	p.Title.Padding = margin / 2
	for style, size := range map[*text.Style]vg.Length{
		&p.Title.TextStyle: 12, &p.X.Label.TextStyle: 10, &p.Y.Label.TextStyle: 10,
		&p.X.Tick.Label: 9, &p.Y.Tick.Label: 9, &legend.TextStyle: 10,
	} {
		style.Font = font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{225}, color.Gray{225}
	p.Add(grid)
	series := 0
	for _, line := range panel.Lines {
		thumbnails, err := line.addTo(p, series)
		if err != nil {
			return err
		}
		if line.Name != "" {
			legend.Add(legible(line.Name), thumbnails...)
		}
		if !line.Guide {
			series++
		}
	}
	if panel.Unit {
		ticks := plot.ConstantTicks{}
		for _, value := range []float64{0, 0.2, 0.4, 0.6, 0.8, 1} {
			ticks = append(ticks, plot.Tick{Value: value, Label: fmt.Sprint(value)})
		}
		for _, axis := range []*plot.Axis{&p.X, &p.Y} {
			axis.Min, axis.Max, axis.Tick.Marker = -0.01, 1.01, ticks
		}
	}
	p.Draw(draw.Crop(canvas, 0, 0, legendHeight, 0))
	legend.Top, legend.Left, legend.Padding = true, true, 2
	legend.Draw(draw.Crop(canvas, 3*margin, 0, 0, legendHeight-canvas.Size().Y-margin/2))
	return nil
}

// legible replaces what XML forbids: control characters, and bytes that are not
// UTF-8, which a file's name may hold.
func legible(label string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) && !unicode.Is(unicode.Cf, r) {
			return unicode.ReplacementChar
		}
		return r
	}, label)
}

func (line Line) addTo(p *plot.Plot, series int) ([]plot.Thumbnailer, error) {
	path, markers, err := plotter.NewLinePoints(thin(line.Points))
	if err != nil {
		return nil, err
	}
	path.Color, path.Width, path.Dashes = palette[series%len(palette)], 1.4, plotutil.Dashes(series/len(palette))
	if line.Guide {
		path.Color, path.Width, path.Dashes = color.Gray{130}, 0.7, []vg.Length{3, 3}
	}
	p.Add(path)
	if !line.Markers {
		return []plot.Thumbnailer{path}, nil
	}
	markers.Color, markers.Shape, markers.Radius = path.Color, draw.CircleGlyph{}, 2.2
	p.Add(markers)
	return []plot.Thumbnailer{path, markers}, nil
}

// maxPoints is several per pixel of a panel's width.
const maxPoints = 2000

// thin keeps finite points, and of a long curve only evenly spaced ones and the last.
func thin(points []score.Point) plotter.XYs {
	var kept plotter.XYs
	for i, point := range points {
		finite := !math.IsNaN(point.X+point.Y) && !math.IsInf(point.X+point.Y, 0)
		if finite && (i%(1+len(points)/maxPoints) == 0 || i == len(points)-1) {
			kept = append(kept, plotter.XY(point))
		}
	}
	return kept
}
