package capture

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

var testShapes = []Shape{
	{Name: "Node", Refs: 3, Narrow: 4}, {Name: "Wide", Refs: 300}, {Name: "Leaf", Longs: 1},
	{Name: "Object[]", Element: 4, Refs: 1}, {Name: "char[]", Element: 2},
}

// randomEpochs returns valid operations, and what each does in words that name objects by their birth.
func randomEpochs(seed uint64, length int) (epochs [][]Op, told []string) {
	type object struct{ serial, shape int }
	dice := rand.New(rand.NewPCG(seed, 0))
	var kept []object
	serial := 0
	for range 3 {
		var ops []Op
		objects := append([]object{{}}, kept...)
		pick := func() ID {
			if dice.IntN(4) == 0 {
				return ID(dice.IntN(len(objects)))
			}
			return ID(max(0, len(objects)-1-dice.IntN(8)))
		}
		for range length {
			op := Op{Kind: Kind(dice.IntN(3)), Object: pick(), Shape: uint32(dice.IntN(len(testShapes)))}
			holder := objects[op.Object]
			if slots := testShapes[holder.shape].Refs; op.Object == 0 || slots == 0 || op.Kind == New {
				op.Kind, op.Object, holder = New, 0, object{}
				if testShapes[op.Shape].Element > 0 {
					op.Length = dice.Uint32() >> (1 + dice.IntN(31))
				}
			} else if op.Slot = uint32(dice.IntN(slots)); testShapes[holder.shape].Element > 0 {
				op.Slot = uint32(dice.IntN(1 << 20))
			}
			if op.Kind == Store {
				op.Value = pick()
				told = append(told, fmt.Sprint(Store, holder.serial, op.Slot, objects[op.Value].serial))
			} else {
				serial++
				objects = append(objects, object{serial, int(op.Shape)})
				told = append(told, fmt.Sprint(op.Kind, holder.serial, op.Slot+op.Length, op.Shape))
			}
			ops = append(ops, op)
		}
		kept = nil
		for id := 1; id < len(objects) && len(epochs) < 2; id += 1 + dice.IntN(50) {
			ops, kept = append(ops, Op{Kind: Keep, Object: ID(id)}), append(kept, objects[id])
		}
		epochs = append(epochs, ops)
	}
	return epochs, told
}

func fileOf(epochs [][]Op, extra ...[]byte) []byte {
	var file bytes.Buffer
	w := NewWriter(&file)
	for _, s := range testShapes {
		w.Shape(s)
	}
	for _, ops := range epochs {
		w.Epoch(func(emit func(Op)) {
			for _, op := range ops {
				emit(op)
			}
		})
	}
	for i, stream := range extra {
		w.streams[i] = append(w.streams[i], stream...)
	}
	w.Summary.JDK, w.Summary.Objects = 17, max(1, w.Summary.Objects)
	w.Summary.MaxHeld += 8 * len(extra)
	w.Close()
	return file.Bytes()
}

// decodeAll checks a file, and gives each of its steps to visit.
func decodeAll(file []byte, visit func(Step, *Info)) error {
	info, err := Check(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return err
	}
	for d := NewDecoder(bytes.NewReader(file), info); ; {
		steps, err := d.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		for _, step := range steps {
			visit(step, info)
		}
	}
}

func TestStepsDoWhatTheOperationsSaidAndHoldNothingLonger(t *testing.T) {
	for seed := range uint64(3) {
		epochs, want := randomEpochs(seed, 6000)
		var got []string
		registers, serial := map[Register]int{}, 0
		// An object must be let go right after its last mention, unless it was kept from an earlier epoch.
		mentioned, keptOver := map[int]int{}, 0
		letGo := func(r Register) {
			if r != 0 && mentioned[registers[r]] != len(got) {
				keptOver++
			}
			delete(registers, r)
		}
		err := decodeAll(fileOf(epochs), func(s Step, _ *Info) {
			switch s.Kind {
			case Use:
				letGo(s.Object)
				return
			case New:
				s.Object = 0
				fallthrough
			case Load:
				serial++
				got = append(got, fmt.Sprint(s.Kind, registers[s.Object], s.Slot, s.Shape))
				if registers[s.Value] != 0 {
					t.Fatalf("register %d is in use", s.Value)
				} else if s.Value != 0 {
					registers[s.Value] = serial
				}
			case Store:
				got = append(got, fmt.Sprint(s.Kind, registers[s.Object], s.Slot, registers[s.Value]))
			}
			mentioned[registers[s.Object]], mentioned[registers[s.Value]] = len(got), len(got)
			letGo(Register(s.Clear[0]))
			letGo(Register(s.Clear[1]))
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: %d steps for %d, or they differ: %v", seed, len(got), len(want), err)
		}
		keeps := len(slices.DeleteFunc(slices.Concat(epochs...), func(op Op) bool { return op.Kind != Keep }))
		if len(registers) != 0 || keptOver > keeps {
			t.Errorf("seed %d: %d objects are held at the end, and %d were held too long",
				seed, len(registers), keptOver-keeps)
		}
	}
}

func TestRefusesADamagedFileWithTheCause(t *testing.T) {
	epochs, _ := randomEpochs(1, 40)
	file := fileOf(epochs)
	refuses := func(damaged []byte, causes ...string) {
		t.Helper()
		_, err := Check(bytes.NewReader(damaged), int64(len(damaged)))
		if !slices.ContainsFunc(causes, func(cause string) bool { return strings.Contains(fmt.Sprint(err), cause) }) {
			t.Fatalf("got %v, want one of %q", err, causes)
		}
	}
	refuses(nil, "is empty")
	refuses([]byte("JAVA PROFILE 1.0.2"), "is not a capture")
	refuses(append(slices.Clone(file), 0), "added to its end")
	refuses(slices.Concat([]byte(magic), []byte{0, 0, 0, 2}, file[headBytes:]), "version 2")
	for n := 1; n < len(file); n++ {
		refuses(file[:n], "cut short")
		flipped := slices.Clone(file)
		flipped[n] ^= 0x10
		if n >= int(headBytes) {
			refuses(flipped, "is damaged", "cut short")
		}
	}
}

// The sample is of a Java program, as the first release of the format wrote it.
func TestVersion1Opens(t *testing.T) {
	file, err := os.ReadFile("testdata/version1.capture")
	if err != nil {
		t.Fatal(err)
	}
	var summary Summary
	var objects, stores, bytes int64
	digest := sha256.New()
	err = decodeAll(file, func(s Step, info *Info) {
		summary = info.Summary
		switch s.Kind {
		case New:
			objects, bytes = objects+1, bytes+info.Shapes[s.Shape].Bytes(s.Slot)
		case Store:
			stores++
			digest.Write([]byte{byte(s.Holder), byte(s.Slot)})
		}
	})
	if err != nil || objects != summary.Objects || stores != summary.Stores || bytes != summary.AllocatedBytes {
		t.Fatalf("%d objects, %d stores and %d bytes, where the file says %d, %d and %d: %v",
			objects, stores, bytes, summary.Objects, summary.Stores, summary.AllocatedBytes, err)
	}
	if got, want := fmt.Sprintf("%.8x", digest.Sum(nil)), "a46e713542d472fd"; got != want {
		t.Errorf("its stores have the digest %s, want %s", got, want)
	}
}

// The checksum would stop nearly every change to a file, so this changes what the checksum is taken of.
func FuzzDecode(f *testing.F) {
	f.Add([]byte{byte(New) | holdLong, 3, byte(New) | holdBriefly, 0, byte(Store) | lastValue, 4, 3,
		byte(Load), 4, 0, byte(Keep), 5, byte(endEpoch), byte(Use) | lastObject, 2}, []byte{9}, []byte{4, 0}, []byte{2})
	f.Fuzz(func(t *testing.T, ops, lengths, indexes, distant []byte) {
		decodeAll(fileOf(nil, ops, lengths, indexes, distant), func(s Step, info *Info) {
			inRange := func(r Register) bool { return int(r) <= BriefRegisters+info.MaxHeld }
			valid := s.Kind == New || s.Kind == Collect || s.Object != 0 && inRange(s.Object)
			if s.Kind <= Store {
				valid = valid && inRange(s.Value) && max(s.Clear[0], s.Clear[1]) <= BriefRegisters
			}
			if s.Kind == Load || s.Kind == Store {
				holder := info.Shapes[s.Holder]
				valid = valid && holder.Refs > 0 && (holder.Element > 0 || int(s.Slot) < holder.Refs)
			}
			if !valid || s.Kind <= Load && int(s.Shape) >= len(info.Shapes) {
				t.Fatalf("the decoder gave %+v", s)
			}
		})
	})
}
