package capture

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// Info is what checking a capture finds.
type Info struct {
	Summary
	// Digest identifies the contents.
	Digest string

	blocksEnd int64
}

const (
	headBytes = int64(len(magic) + 4)
	tailBytes = int64(4 + len(endMagic) + sha256.Size)
)

// Check reads a whole file, and refuses one that is no capture or is damaged. Its errors complete the
// sentence that starts with the file's name.
func Check(file io.ReaderAt, size int64) (*Info, error) {
	head, tail := make([]byte, headBytes), make([]byte, tailBytes)
	n, err := file.ReadAt(head, 0)
	switch {
	case err != nil && err != io.EOF:
		return nil, fmt.Errorf("cannot be read: %w", err)
	case n == 0:
		return nil, errors.New("is empty")
	case !bytes.HasPrefix([]byte(magic), head[:min(n, len(magic))]):
		return nil, errors.New(`is not a capture: make one with "heaplab capture"`)
	case size < headBytes+tailBytes:
		return nil, errCutShort
	}
	if version := binary.BigEndian.Uint32(head[len(magic):]); version > Version {
		return nil, fmt.Errorf("has version %d of the format, and this heaplab reads up to %d: use a newer one",
			version, Version)
	}
	digest := sha256.New()
	_, err = io.Copy(digest, io.NewSectionReader(file, 0, size-sha256.Size))
	if err == nil {
		_, err = io.ReadFull(io.NewSectionReader(file, size-tailBytes, tailBytes), tail)
	}
	sum := tail[tailBytes-sha256.Size:]
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot be read: %w", err)
	case !bytes.HasPrefix(tail[4:], []byte(endMagic)):
		return nil, errCutShort
	case !bytes.Equal(digest.Sum(nil), sum):
		return nil, errors.New("is damaged: its contents do not match its checksum")
	}
	summaryBytes := int64(binary.BigEndian.Uint32(tail))
	info := &Info{Digest: fmt.Sprintf("%.10x", sum), blocksEnd: size - tailBytes - summaryBytes}
	if err := info.readSummary(io.NewSectionReader(file, info.blocksEnd, summaryBytes)); err != nil {
		return nil, fmt.Errorf("is damaged: %w", err)
	}
	return info, nil
}

var errCutShort = errors.New("is cut short, or has something added to its end: copy it again")

func unpack(packed io.Reader) *zstd.Decoder {
	// The options are valid. A decoder of this concurrency starts no goroutine, and needs no closing.
	d, _ := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(windowBytes),
		zstd.WithDecoderLowmem(false))
	return d
}

func (info *Info) readSummary(packed io.Reader) error {
	if info.blocksEnd < headBytes {
		return errors.New("its summary is longer than the file")
	}
	if err := json.NewDecoder(io.LimitReader(unpack(packed), maxSummaryBytes)).Decode(&info.Summary); err != nil {
		return fmt.Errorf("its summary: %w", err)
	}
	sites := 0
	for _, s := range info.Shapes {
		if !s.valid() {
			return fmt.Errorf("no class has the layout of %q", s.Name)
		}
		sites += 1 + s.Refs
	}
	if info.JDK < 6 || info.JDK > 99 || len(info.Shapes) == 0 || len(info.Shapes) > maxShapes || sites > maxSites ||
		info.MaxHeld < 0 || info.MaxHeld > MaxEpochObjects || info.SetUpObjects < 0 || info.Objects < 1 {
		return errors.New("its summary has a count that is out of range")
	}
	return nil
}
