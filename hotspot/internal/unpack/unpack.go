// Package unpack takes off what a log gathers on its way to us: compression, archives, encodings,
// colours, and the JSON or CSV of a log shipper. It knows nothing of what the lines say.
package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"github.com/ulikunitz/xz"
)

// Limits on what compressed input may expand to. Real logs shrink 10 to 50 times.
const (
	alwaysAllowedBytes = 256 << 20
	maxExpansion       = 500
	maxArchiveBytes    = 4 << 30
	maxMembers         = 10_000
	maxNesting         = 3
)

var (
	errExpands = errors.New("it expands past the limit of 256 MiB and 500 times its size: unpack it, and name the log")
	errLarge   = errors.New("the archive holds over 4 GiB or 10,000 files: unpack it, and name the log")
	errNested  = errors.New("it is packed more than 3 times over: unpack it, and name the log")
)

// Input is the files of one log. Close it after use.
type Input struct {
	Sources []*Source

	files []*os.File
	infos []os.FileInfo
	// spool holds the members of archives, since they are read in another order than they are stored.
	spool                     *os.File
	spooled, packed, expanded int64
	members                   int
}

// Source is a file, or a member of an archive.
type Source struct {
	Label string
	// Member is set for a part of an archive, which may hold other things than logs.
	Member bool

	input *Input
	// One of these is set.
	data *io.SectionReader
	pipe *bufio.Reader
}

// Open opens files, leaving out one that is named twice. The path "-" is stdin.
func Open(paths []string, stdin io.Reader) (*Input, error) {
	in := &Input{}
	for i, name := range paths {
		if slices.Contains(paths[:i], name) {
			continue
		}
		if err := in.open(name, stdin); err != nil {
			in.Close()
			return nil, err
		}
	}
	return in, nil
}

// Close releases the files.
func (in *Input) Close() {
	for _, file := range in.files {
		file.Close()
	}
	if in.spool != nil {
		in.spool.Close()
		os.Remove(in.spool.Name())
	}
}

func (in *Input) open(name string, stdin io.Reader) error {
	if name == "-" {
		return in.add(&Source{Label: "standard input", pipe: in.pipe(stdin)}, 0)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	in.files = append(in.files, file)
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a folder: name the log files in it", name)
	case slices.ContainsFunc(in.infos, func(other os.FileInfo) bool { return os.SameFile(info, other) }):
		return nil
	case !info.Mode().IsRegular():
		return in.add(&Source{Label: name, pipe: in.pipe(file)}, 0)
	}
	in.infos = append(in.infos, info)
	in.packed += info.Size()
	return in.add(&Source{Label: name, data: io.NewSectionReader(file, 0, info.Size())}, 0)
}

func (in *Input) pipe(r io.Reader) *bufio.Reader {
	return bufio.NewReaderSize(counter{r, &in.packed}, blockBytes)
}

// add takes a source, or its members if it is an archive.
func (in *Input) add(s *Source, depth int) error {
	s.input = in
	r, err := s.Open()
	if err != nil {
		return fmt.Errorf("%s: %w", s.Label, err)
	}
	const tarMagicAt = 257
	head, _ := r.Peek(512) // whoever reads on meets the error again
	isZip := bytes.HasPrefix(head, []byte("PK\x03\x04"))
	isTar := len(head) == 512 && bytes.HasPrefix(head[tarMagicAt:], []byte("ustar"))
	var members []*Source
	switch {
	case !isZip && !isTar:
		if s.pipe != nil {
			s.pipe = r
		}
		in.Sources = append(in.Sources, s)
	case depth == maxNesting:
		err = errNested
	case isZip:
		members, err = in.unzip(r)
	default:
		members, err = in.untar(r)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.Label, err)
	}
	for _, member := range members {
		member.Label = s.Label + ":" + member.Label
		if err := in.add(member, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (in *Input) unzip(r io.Reader) ([]*Source, error) {
	whole, err := in.keep("", r, 0)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(whole.data, whole.data.Size())
	if err != nil {
		return nil, fmt.Errorf("damaged zip archive: %w", err)
	}
	var members []*Source
	for _, file := range archive.File {
		if !file.Mode().IsRegular() {
			continue
		}
		body, err := file.Open()
		if err != nil {
			return nil, fmt.Errorf("damaged or encrypted zip archive: %w", err)
		}
		member, err := in.keep(file.Name, limiter{body, in}, int64(min(file.UncompressedSize64, 2*maxArchiveBytes)))
		if err != nil {
			return nil, err
		}
		members = append(members, member)
	}
	return members, nil
}

func (in *Input) untar(r io.Reader) ([]*Source, error) {
	archive := tar.NewReader(r)
	var members []*Source
	for {
		header, err := archive.Next()
		if err == io.EOF {
			return members, nil
		}
		if err != nil {
			return nil, fmt.Errorf("damaged tar archive: %w", err)
		}
		if !header.FileInfo().Mode().IsRegular() {
			continue
		}
		// A sparse member is larger than its data.
		member, err := in.keep(header.Name, limiter{archive, in}, header.Size)
		if err != nil {
			return nil, err
		}
		members = append(members, member)
	}
}

// keep copies a member into the spool. Its name never becomes a path.
func (in *Input) keep(name string, r io.Reader, declaredBytes int64) (*Source, error) {
	in.members++
	room := maxArchiveBytes - in.spooled
	if declaredBytes > room || in.members > maxMembers {
		return nil, errLarge
	}
	if in.spool == nil {
		spool, err := os.CreateTemp("", "heaplab-log")
		if err != nil {
			return nil, err
		}
		in.spool = spool
		os.Remove(spool.Name()) // where an open file can be removed, not even a kill leaves it behind
	}
	n, err := io.Copy(in.spool, io.LimitReader(r, room+1))
	if err != nil {
		return nil, fmt.Errorf("cannot unpack the archive: %w", err)
	}
	if n > room {
		return nil, errLarge
	}
	in.spooled += n
	return &Source{Label: path.Clean(name), Member: true, data: io.NewSectionReader(in.spool, in.spooled-n, n)}, nil
}

// Rereadable reports whether Open may be called more than once.
func (s *Source) Rereadable() bool { return s.pipe == nil }

// Open returns the contents, decompressed.
func (s *Source) Open() (*bufio.Reader, error) {
	r := s.pipe
	if r == nil {
		r = bufio.NewReaderSize(io.NewSectionReader(s.data, 0, s.data.Size()), blockBytes)
	}
	for range maxNesting + 1 {
		plain, err := decompress(r)
		if plain == nil || err != nil {
			return r, err
		}
		r = bufio.NewReaderSize(limiter{plain, s.input}, blockBytes)
	}
	return nil, errNested
}

// decompress returns nil if the data is not compressed.
func decompress(r *bufio.Reader) (plain io.Reader, err error) {
	head, _ := r.Peek(10)
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	format := "gzip"
	switch {
	case starts("\x1f\x8b"):
		plain, err = gzip.NewReader(r)
	case starts("\xfd7zXZ\x00"):
		format = "xz"
		plain, err = xz.NewReader(r)
	case starts("BZh") && bytes.HasSuffix(head, []byte("1AY&SY")):
		plain = bzip2.NewReader(r)
	case starts("\x28\xb5\x2f\xfd"), starts("7z\xbc\xaf"), starts("Rar!\x1a"), starts("\x04\x22\x4d\x18"):
		return nil, errors.New("zstd, lz4, 7z and rar are not read: unpack it, or use gzip, bzip2, xz, zip or tar")
	}
	if err != nil {
		return nil, fmt.Errorf("damaged %s data: %w", format, err)
	}
	return plain, nil
}

type counter struct {
	io.Reader
	total *int64
}

func (c counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	*c.total += int64(n)
	return n, err
}

// limiter fails when all that the input has expanded to passes the limit.
type limiter struct {
	io.Reader
	in *Input
}

func (l limiter) Read(p []byte) (int, error) {
	if l.in.expanded > max(alwaysAllowedBytes, maxExpansion*l.in.packed) {
		return 0, errExpands
	}
	return counter{l.Reader, &l.in.expanded}.Read(p)
}
