package jfr

import (
	"errors"
	"strconv"
)

// class is a type: a primitive, a string, or a list of fields.
type class struct {
	name   string
	fields []field
}

type field struct {
	name          string
	classID       int64
	class         *class
	pooled, array bool
}

const stringClass = "java.lang.String"

// metadata reads a table of strings, and a tree of elements that refer to it.
func (d *decoder) metadata(at int) error {
	d.at = at
	_, id := d.integer(), d.integer()
	if id != metadataRecord {
		return errors.New("no metadata where its header says")
	}
	d.skipIntegers(3) // start, duration and number
	const maxStrings = 1 << 20
	var table []string
	for range min(d.count(), maxStrings) {
		table = append(table, d.text(true))
	}
	d.classes = map[int64]*class{}
	d.element(table, nil, 0)
	for _, c := range d.classes {
		if c.name == stringClass {
			d.strings = c
		}
		for i := range c.fields {
			f := &c.fields[i]
			f.class = d.classes[f.classID]
			if f.class == nil {
				return errors.New("a field of a type that it does not describe")
			}
		}
	}
	return d.err
}

func (d *decoder) element(table []string, parent *class, depth int) {
	if !d.step(depth) {
		return
	}
	next := func() string {
		i := d.integer()
		if i < 0 || i >= int64(len(table)) {
			d.fail()
			return ""
		}
		return table[i]
	}
	kind := next()
	attributes := map[string]string{}
	for range d.count() {
		key := next()
		attributes[key] = next()
	}
	number := func(key string) int64 {
		n, _ := strconv.ParseInt(attributes[key], 10, 64) // an absent one is 0
		return n
	}
	const maxClasses, maxFields = 1 << 16, 1 << 8
	var described *class
	switch {
	case kind == "class" && len(d.classes) < maxClasses:
		described = &class{name: attributes["name"]}
		d.classes[number("id")] = described
	case kind == "field" && parent != nil && len(parent.fields) < maxFields:
		parent.fields = append(parent.fields, field{
			name: attributes["name"], classID: number("class"),
			pooled: attributes["constantPool"] == "true", array: number("dimension") > 0,
		})
	case kind == "region":
		const millis, day = 1000, 24 * 3600
		d.zoneSeconds = int((number("gmtOffset") + number("dst")) / millis % day)
	}
	for range d.count() {
		d.element(table, described, depth+1)
	}
}
