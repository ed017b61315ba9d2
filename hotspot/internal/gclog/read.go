package gclog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/jfr"
	"github.com/heaplab/heaplab/hotspot/internal/unpack"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

// Read reads one log or recording.
func Read(r io.Reader, opts Options) (*Log, error) { return ReadFiles([]string{"-"}, r, opts) }

// ReadFiles reads the files of one log, given in any order. The path "-" is stdin.
func ReadFiles(paths []string, stdin io.Reader, opts Options) (*Log, error) {
	p, err := newParser(opts)
	if err != nil {
		return nil, err
	}
	input, err := unpack.Open(paths, stdin)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	sources, err := p.inOrder(input.Sources)
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		known, earlier := p.known, p.jvm.Collector
		if err := p.read(source); err != nil {
			return nil, fmt.Errorf("%s: %w", source.Label, err)
		}
		if p.known == known && !p.unfinished {
			p.warn(jvmtext.NoLogLines, source.Label)
		}
		if incompatible(earlier, p.jvm.Collector) {
			p.warn(jvmtext.MixedCollectors, source.Label, p.jvm.Collector, earlier)
		}
		p.log.Files = append(p.log.Files, source.Label)
	}
	log, err := p.finish()
	if err != nil && len(sources) == 0 {
		return nil, fmt.Errorf("%s: no file in the archive is a HotSpot GC log", strings.Join(paths, ", "))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(p.log.Files, ", "), err)
	}
	return log, nil
}

// incompatible reports whether two collectors cannot be one run's. An old log reveals parnew or cms only
// by degrees.
func incompatible(a, b string) bool {
	kin := family.Named(a).Layout == family.FixedSpaces && family.Named(b).Layout == family.FixedSpaces
	return a != "" && b != "" && a != b && !kin
}

// inOrder sorts sources by their first pause, and drops the members of archives that are no logs.
func (p *parser) inOrder(sources []*unpack.Source) ([]*unpack.Source, error) {
	type part struct {
		source   *unpack.Source
		id       int64
		at       stamp
		recorded bool
	}
	var parts []part
	for _, source := range sources {
		// A pipe can be read only once, so it goes last.
		last := stamp{uptime: math.MaxInt64, wall: math.MaxInt64, hasUptime: true, hasWall: true}
		next := part{source: source, id: math.MaxInt64, at: last}
		if source.Member || len(sources) > 1 && source.Rereadable() {
			probe, _ := newParser(Options{Only: p.opts.Only})
			probe.probing = true
			if err := probe.read(source); err != nil {
				return nil, fmt.Errorf("%s: %w", source.Label, err)
			}
			next.recorded = probe.jvm.Recorded
			switch first := probe.last(); {
			case first != nil:
				next.id, next.at = first.id, first.at
			case probe.announced:
				next.id, next.at = 0, stamp{hasUptime: true, hasWall: true}
			case source.Member:
				continue
			}
		}
		parts = append(parts, next)
	}
	// A recording beside a log most likely tells of the same pauses, with other stamps.
	isLog := func(p part) bool { return !p.recorded && p.id < math.MaxInt64 }
	isRecording := func(p part) bool { return p.recorded }
	if slices.ContainsFunc(parts, isLog) && slices.ContainsFunc(parts, isRecording) {
		parts = slices.DeleteFunc(parts, isRecording)
		p.warn(jvmtext.RecordingBesideLog)
	}
	byWall := !slices.ContainsFunc(parts, func(p part) bool { return !p.at.hasWall })
	slices.SortStableFunc(parts, func(a, b part) int {
		switch {
		case byWall:
			return cmp.Or(cmp.Compare(a.at.wall, b.at.wall), cmp.Compare(a.id, b.id))
		case a.at.hasUptime && b.at.hasUptime:
			return cmp.Or(cmp.Compare(a.at.uptime, b.at.uptime), cmp.Compare(a.id, b.id))
		}
		return cmp.Compare(a.id, b.id)
	})
	sorted := make([]*unpack.Source, len(parts))
	for i, p := range parts {
		sorted[i] = p.source
	}
	return sorted, nil
}

func (p *parser) read(source *unpack.Source) error {
	r, err := source.Open()
	if err != nil {
		return err
	}
	p.file, p.newFile = source.Label, true
	if magic, _ := r.Peek(len(jfr.Magic)); string(magic) == jfr.Magic {
		err = p.readRecording(r)
	} else {
		err = p.readText(r)
	}
	switch {
	case p.err != nil:
		return p.err
	case errors.Is(err, io.ErrUnexpectedEOF):
		p.warn(jvmtext.CutArchive)
	case errors.Is(err, jfr.ErrCutShort):
		p.unfinished = true
		p.warn(jvmtext.CutRecording)
	default:
		return err
	}
	return nil
}

// wantsMore reports whether reading should go on.
func (p *parser) wantsMore() bool { return p.err == nil && (!p.probing || p.last() == nil) }

// readText holds back the first lines, to see whether they run forwards and whether the first is whole.
func (p *parser) readText(r io.Reader) error {
	const opening, maxHeldBytes, lineBytes = 400, 256 << 20, 64
	var held []unpack.Line
	var heldBytes int
	streaming, backwards := false, false
	start := func() {
		streaming = true
		if backwards {
			slices.Reverse(held)
		}
		dropCutStamp(held)
		for i := 0; i < len(held) && p.wantsMore(); i++ {
			p.line(&held[i])
		}
	}
	err := unpack.Lines(r, func(line unpack.Line) bool {
		if streaming {
			p.line(&line)
			return p.wantsMore()
		}
		held, heldBytes = append(held, line), heldBytes+len(line.Text)+len(line.Writer)+lineBytes
		if !backwards && (len(held) == opening || heldBytes > 4*unpack.MaxLineBytes) {
			backwards = runsBackwards(held)
			if !backwards {
				start()
			}
		}
		if heldBytes > maxHeldBytes {
			p.err = errors.New("the log has its newest line first, and is over the limit of 256 MiB for that: " +
				"export it oldest first")
		}
		return p.wantsMore()
	})
	if !streaming {
		backwards = backwards || runsBackwards(held)
		start()
	}
	return err
}

// lineStamp reads the stamp that opens a line of either format.
func lineStamp(text string) stamp {
	if head, _, decorated := cutDecorators(text); decorated {
		return stampOf(head)
	}
	head, _, _ := strings.Cut(text[:min(len(text), maxPrefixBytes)], ": [")
	return legacyStamp(text[:min(len(text), len(head)+len(": "))])
}

// runsBackwards reports whether the newest line comes first, as a log shipper's exports have it.
func runsBackwards(lines []unpack.Line) bool {
	var last stamp
	var forwards, backwards int
	for _, line := range lines {
		at := lineStamp(line.Text)
		if !at.known() {
			continue
		}
		if step := at.since(last); step > 0 {
			forwards++
		} else if step < 0 {
			backwards++
		}
		last = at
	}
	return backwards >= 2 && backwards > 3*forwards
}

// dropCutStamp takes the uptime off a first line that has lost its leading digits, as tail -c leaves it.
func dropCutStamp(lines []unpack.Line) {
	var uptimes []int64
	for i, line := range lines {
		at := lineStamp(line.Text)
		if i == 0 && (!at.hasUptime || at.hasWall || !isDigit(line.Text[0])) {
			return
		}
		if at.hasUptime {
			uptimes = append(uptimes, at.uptime)
		}
	}
	if len(uptimes) < 3 {
		return
	}
	text := lines[0].Text
	shown := int64(math.Pow10(min(8, strings.IndexAny(text, ".,"))) * 1e9) // the span that its digits can count
	jump, rest := uptimes[1]-uptimes[0], uptimes[len(uptimes)-1]-uptimes[1]
	usual := rest / int64(len(uptimes)-2)
	if text[0] == '0' && isDigit(text[1]) || uptimes[1] >= shown && jump/50 > usual && jump%shown/10 <= usual {
		_, lines[0].Text, _ = strings.Cut(text, ":")
	}
}
