package replay

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

//go:embed assets
var assets embed.FS

var layout = template.Must(template.ParseFS(assets, "assets/page.html"))

// scripts are joined in this order.
var scripts = []string{"films.js", "views.js", "map.js", "timeline.js", "panel.js", "player.js"}

// Write writes a page that plays films of the same work, and needs no other file.
func Write(w io.Writer, films []*Film) error {
	var shown []shownFilm
	var names []string
	for _, film := range films {
		shown = append(shown, film.show())
		names = append(names, film.Trial.Collector)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(packer).Encode(shown), packer.Close()); err != nil {
		return err
	}
	var script strings.Builder
	for _, name := range scripts {
		script.WriteString(asset(name))
	}
	if len(names) > 4 {
		names = []string{fmt.Sprint(len(names), " collectors")}
	}
	first := films[0].Trial.Config
	return layout.Execute(w, map[string]any{
		"Title":  first.Workload + " on " + page.And(names),
		"Setup":  setup(first),
		"Style":  template.CSS(asset("page.css")),
		"Script": template.JS(script.String()),
		"Films":  base64.StdEncoding.EncodeToString(packed.Bytes()),
	})
}

func asset(name string) string {
	text, _ := assets.ReadFile("assets/" + name) // embedded
	return string(text)
}

func setup(cfg results.Config) string {
	words := []string{fmt.Sprint("--threads=", cfg.Threads)}
	for _, name := range slices.Sorted(maps.Keys(cfg.Params)) {
		words = append(words, name+"="+cfg.Params[name])
	}
	return strings.Join(append(words, settings.Values(cfg.Settings).Flags()...), " ")
}

// shownFilm is a film as films.js reads it.
type shownFilm struct {
	Collector   string       `json:"collector"`
	Failure     string       `json:"failure,omitempty"`
	TileBytes   int64        `json:"tileBytes"`
	Collections int          `json:"collections"`
	Scenes      []shownScene `json:"scenes"`
	Timeline    timeline     `json:"timeline"`
}

type shownScene struct {
	Allocated int64        `json:"allocated"`
	Time      int64        `json:"time"`
	Picture   shownPicture `json:"picture"`

	Number   int           `json:"number,omitempty"`
	Before   *shownPicture `json:"before,omitempty"`
	Title    string        `json:"title,omitempty"`
	Sentence string        `json:"sentence,omitempty"`
}

type shownPicture struct {
	Used      int64 `json:"used"`
	Committed int64 `json:"committed"`
	// Tiles has three bytes for each: its use and age, how full it is, and its owner.
	Tiles []byte `json:"tiles"`
}

func (f *Film) show() shownFilm {
	c := newClock(f.looks)
	shown := shownFilm{
		Collector:   f.Trial.Collector,
		Failure:     f.Trial.Error,
		TileBytes:   f.tileCells.Bytes(),
		Collections: f.collections,
		Scenes:      []shownScene{},
		Timeline:    f.timeline(c),
	}
	for _, s := range f.scenes {
		next := shownScene{Allocated: s.allocatedBytes, Time: c.micros(s.at), Picture: f.showPicture(s.picture)}
		if s.number > 0 || s.copying {
			next.Number = s.number
			next.Before = new(f.showPicture(s.before))
			next.Title = s.title()
			next.Sentence = s.sentence()
		}
		shown.Scenes = append(shown.Scenes, next)
	}
	return shown
}

func (f *Film) showPicture(p picture) shownPicture {
	const most = 255
	shown := shownPicture{Used: p.usedBytes(), Committed: p.committedBytes}
	for _, t := range p.tiles {
		fill := (t.used.Bytes()*most + f.tileCells.Bytes() - 1) / f.tileCells.Bytes() // only an empty tile has 0
		shown.Tiles = append(shown.Tiles, byte(t.use)<<4|t.age, byte(fill), byte(min(t.owner, most)))
	}
	return shown
}
