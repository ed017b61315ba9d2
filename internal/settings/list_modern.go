package settings

// The groups of the Immix collectors and of Shenandoah.
const (
	GroupImmix Group = "immix"
)

// Settings of immix and stickyimmix.
var (
	ImmixHeadroom = percent(Info{
		Name: "immix-headroom", Group: GroupImmix, Max: 50, Stress: "- - 1 2.5 10",
		Help: "Percentage of the heap kept as free blocks to copy into; 0 never defragments. " +
			"By default 2.5, and more while partly live lines waste more.",
	})
)
