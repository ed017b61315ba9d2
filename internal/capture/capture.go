// Package capture is the stored format of a captured program: the operations that build and change
// its heap. It holds class names, layouts, lengths and references, and no other value.
//
// A capture is a series of epochs. Within one, objects have IDs: first those that the epoch before
// kept, then each that is made or loaded. An object is held from then until its last mention, and
// after that only the heap's own references keep it alive. An epoch reaches older objects as the
// program did, by loading them, so nothing is held for the sake of a later epoch.
//
// # The file, version 1
//
//	"heaplab capture\n", and the version in 4 bytes, high byte first
//	the blocks, as one Zstandard stream
//	the Summary, as JSON in another, and the length of that in 4 bytes
//	"end\n", and the SHA-256 of all that comes before it
//
// A block has the lengths of its streams, and then the streams. What varies from one turn of a program's
// loop to the next is kept out of the first stream, so that it repeats exactly. Numbers are varints.
//
//	operations  a byte with the Kind and flags; then New: shape. Load: object, field, shape.
//	            Store: object, field, value. Use and Keep: object
//	lengths     of new arrays
//	indexes     into arrays, in place of a field, as the change since the last one of that shape
//	distant     objects that are not recent, as the change since the last one at that site
//
// An object is written as null, as the same as last time at its site, as distant, or as how many IDs
// ago it came. A value's site is the field that it is stored in. Any other object's is the newest shape.
package capture

// Version is the format that this release writes. It reads that and every earlier one.
const Version = 1

// Extension ends the name of a capture.
const Extension = ".capture"

const (
	magic    = "heaplab capture\n"
	endMagic = "end\n"
)

// Limits, which bound the memory that reading takes.
const (
	// MaxEpochObjects is the most IDs in one epoch.
	MaxEpochObjects = 1 << 28
	maxShapes       = 1 << 20
	maxFields       = 1 << 16 // of one class, as in a JVM
	maxSites        = 1 << 24
	maxLength       = 1<<31 - 1
	maxSummaryBytes = 1 << 27
	blockBytes      = 1 << 21
	windowBytes     = 1 << 24
)

// Summary describes a capture as a whole. Sizes are with compressed references and 12-byte headers.
type Summary struct {
	// JDK is the release that the program ran on.
	JDK            int   `json:"jdk"`
	Objects        int64 `json:"objects"`
	AllocatedBytes int64 `json:"allocated_bytes"`
	Stores         int64 `json:"stores"`
	// MaxLiveBytes is the most that was alive at the end of an epoch.
	MaxLiveBytes int64 `json:"max_live_bytes"`
	Epochs       int   `json:"epochs"`
	// SetUpObjects come before the steady state.
	SetUpObjects int64 `json:"set_up_objects"`
	// MaxHeld is the most table registers in use at once.
	MaxHeld int     `json:"max_held"`
	Shapes  []Shape `json:"shapes,omitempty"`
}

// Shape is a class's name and layout.
type Shape struct {
	Name string `json:"name"`
	// Element is the size of an array's elements, and 0 for an instance.
	Element int `json:"element,omitempty"`
	// Refs counts an instance's references. It is 1 for an array of references.
	Refs int `json:"refs,omitempty"`
	// Longs counts the fields of 8 bytes, and Narrow the bytes of the other primitive fields.
	Longs  int `json:"longs,omitempty"`
	Narrow int `json:"narrow,omitempty"`
}

// Bytes returns the size of an object. An instance ignores length.
func (s *Shape) Bytes(length uint32) int64 {
	if s.Element > 0 {
		return (16 + int64(s.Element)*int64(length) + 7) &^ 7
	}
	return int64(12+4*s.Refs+8*s.Longs+s.Narrow+7) &^ 7
}

func (s *Shape) valid() bool {
	switch s.Element {
	case 0:
		return min(s.Refs, s.Longs, s.Narrow) >= 0 && max(s.Refs, s.Longs, s.Narrow/8) <= 2*maxFields
	case 1, 2, 4, 8:
		return s.Longs == 0 && s.Narrow == 0 && (s.Refs == 0 || s.Refs == 1 && s.Element == 4)
	}
	return false
}

// Kind is what an operation does.
type Kind uint8

// The kinds. Their numbers are stored. The first two give an object an ID, and those from Load to Keep have
// an Object.
const (
	// New makes an object.
	New Kind = iota
	// Load reads a reference that is not null.
	Load
	// Store writes one.
	Store
	// Use only mentions an object.
	Use
	// Keep holds an object into the next epoch, whose IDs start with those kept, in this order.
	Keep
	// Collect is the program's own call of System.gc.
	Collect
	endEpoch
)

// The rest of an operation's first byte.
const (
	kindMask    = 7
	lastObject  = 1 << 3 // this is the object's last mention
	lastValue   = 1 << 4
	holdBriefly = 1 << 5 // the result is mentioned again, and only while it is recent
	holdLong    = 1 << 6
)

// The ways to write an object.
const (
	codeNull = iota
	codeSame
	codeDistant
	codeRecent // plus the IDs since
)

// recent is for how many IDs an object counts as recent.
const recent = 1023

// The streams of a block.
const (
	streamOps = iota
	streamLengths
	streamIndexes
	streamDistant
	streams
)

// ID numbers the objects of an epoch from 1. 0 is null.
type ID uint32

// shapeState is what the writer and the decoder both know of a shape.
type shapeState struct {
	array bool
	// refs is the Shape's, and slots what a field's number or an index must be below.
	refs, slots uint32
	// sites is where its own site lies among all. Those of its fields follow.
	sites uint32
	index uint32 // the last one into such an array
}

// model is the past that both predict from.
type model struct {
	shapes []shapeState
	sites  []ID
	// newest is the shape of the last object made or loaded.
	newest uint32
}

func (m *model) define(s Shape) {
	state := shapeState{array: s.Element > 0, refs: uint32(s.Refs), slots: uint32(s.Refs), sites: uint32(len(m.sites))}
	if state.array {
		state.slots *= maxLength
	}
	m.shapes = append(m.shapes, state)
	m.sites = append(m.sites, make([]ID, 1+s.Refs)...)
}

func (m *model) objectSite() *ID { return &m.sites[m.shapes[m.newest].sites] }

func (m *model) valueSite(holder *shapeState, slot uint32) *ID {
	return &m.sites[holder.sites+min(slot+1, holder.refs)]
}
