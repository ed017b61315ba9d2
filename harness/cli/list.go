package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/suite"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/workloads"
)

type listCommand struct {
	Topic string `arg:"" optional:"" help:"Only collectors, workloads, suites or settings."`
}

func (*listCommand) Help() string {
	return "Examples:\n\n  heaplab list\n  heaplab list workloads --json"
}

// item is one thing that can be listed.
type item struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	Default string `json:"default,omitempty"`
	HotSpot string `json:"hotspot,omitempty"`
	// Groups are the groups of settings that a collector obeys, or the one that a setting is in.
	Groups []settings.Group `json:"groups,omitempty"`
	// Captured is set for a workload that replays a real program.
	Captured bool   `json:"captured,omitempty"`
	Params   []item `json:"params,omitempty"`
}

func (c *listCommand) run(e *env) error {
	topics := []string{"collectors", "workloads", "suites", "settings"}
	if c.Topic != "" {
		topic := strings.TrimSuffix(strings.ToLower(c.Topic), "s") + "s"
		if !slices.Contains(topics, topic) {
			return badInput(suggest.Unknown("topic", c.Topic, topics))
		}
		topics = []string{topic}
	}
	listed := map[string][]item{}
	for _, topic := range topics {
		var err error
		listed[topic], err = itemsOf(topic, e)
		if err != nil {
			return err
		}
	}
	var section page.Section
	for _, topic := range topics {
		table := page.Table{Title: strings.ToUpper(topic[:1]) + topic[1:]}
		for _, row := range rowsOf(topic, listed[topic], c.Topic != "") {
			var cells []page.Cell
			for _, text := range row {
				cells = append(cells, page.Word(text))
			}
			table.Rows = append(table.Rows, cells)
		}
		section.Blocks = append(section.Blocks, table)
	}
	return e.respond(response{page: page.Page{Sections: []page.Section{section}}, object: listed})
}

func itemsOf(topic string, e *env) (items []item, err error) {
	switch topic {
	case "collectors":
		for _, info := range collectors.All() {
			groups := slices.Concat([]settings.Group{settings.GroupHeap}, info.Groups)
			items = append(items, item{Name: info.Name, Summary: info.Summary, Groups: groups})
		}
	case "workloads":
		for _, w := range slices.Concat(workloads.All(), e.workloads) {
			listed := item{Name: w.Name, Summary: w.Summary, Captured: w.Captured}
			for _, param := range w.Params {
				listed.Params = append(listed.Params,
					item{Name: param.Name, Summary: param.Help, Default: param.Default})
			}
			items = append(items, listed)
		}
	case "suites":
		for _, name := range suite.Names() {
			s, err := suite.Load(name, harness.Options{})
			if err != nil {
				return nil, err
			}
			items = append(items, item{Name: name, Summary: s.Description})
		}
	case "settings":
		for _, info := range settings.All() {
			items = append(items, item{Name: info.Name, Summary: info.Help, Default: info.Default,
				HotSpot: info.XX, Groups: []settings.Group{info.Group}})
		}
	}
	return items, nil
}

func rowsOf(topic string, items []item, detailed bool) (rows [][]string) {
	for _, it := range items {
		var groups []string
		for _, group := range it.Groups {
			groups = append(groups, string(group))
		}
		if topic == "settings" {
			rows = append(rows, []string{it.Name, cmp.Or(it.Default, "derived"), it.Summary})
			if detailed {
				detail := strings.TrimSuffix("Group: "+groups[0]+". HotSpot: "+it.HotSpot, " HotSpot: ")
				rows = append(rows, []string{"", "", detail})
			}
			continue
		}
		rows = append(rows, []string{it.Name, it.Summary})
		if detailed && groups != nil {
			rows = append(rows, []string{"", "Settings: " + strings.Join(groups, ", ") + "."})
		}
		for _, param := range it.Params {
			rows = append(rows, []string{"  " + param.Name + "=" + param.Default, param.Summary})
		}
	}
	return rows
}
