package workloads

import (
	"embed"

	"github.com/heaplab/heaplab/internal/shape"
)

//go:embed shapes/*.toml
var shapes embed.FS

func builtinShape(name string) (shape.Shape, error) {
	path := "shapes/" + name + ".toml"
	text, err := shapes.ReadFile(path)
	if err != nil {
		return shape.Shape{}, err
	}
	return shape.Parse(string(text), path)
}

// By default a model allocates as much as the run that it was fitted to.
var (
	javacModel  = model("javac", 49_300_000, "A model of javac: trees that pile up until the compilation ends")
	h2Model     = model("h2", 111_400_000, "A model of the H2 database: batches whose objects die together")
	luceneModel = model("lucene", 18_130_000, "A model of Lucene: a buffer that grows until it is flushed")
	hsqldbModel = model("hsqldb", 15_880_000, "A model of HSQLDB: rows that outlive the survivor spaces, and then die")
)

func model(name string, ops int, summary string) Workload {
	return Workload{Name: name + "-model", Summary: summary, Params: []Param{opsParam(ops, stepsHelp)},
		Prepare: func(s Setup) (Program, error) {
			app, err := builtinShape(name)
			if err != nil {
				return Program{}, err
			}
			return mimicry(s, app), nil
		}}
}
