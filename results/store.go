package results

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// TrialsFile is the name of the file of trials in a folder of results.
const TrialsFile = "trials.jsonl"

var errLocked = errors.New("another heaplab is writing there: wait for it, or choose another folder with --out")

// Store appends trials to a file, one JSON object a line. It locks the file until Close, or until
// its process ends. Readers need no lock.
type Store struct {
	file *os.File
	lock *flock.Flock
	size int64
}

// OpenStore opens a file of trials for appending, and creates it and its folder if need be. It
// calls visit with each trial that is already there. A torn last line is cut off, with a warning.
// It fails while another process writes to the same file.
func OpenStore(path string, visit func(Trial)) (store *Store, warnings []string, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, nil, err
	}
	// The lock is on a file of its own, because Windows keeps readers out of a locked one.
	lock := flock.New(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lock"), flock.SetPermissions(0o666))
	defer func() {
		if err != nil {
			file.Close()
			lock.Close()
		}
	}()
	locked, err := lock.TryLock()
	if !locked {
		return nil, nil, fmt.Errorf("cannot lock %s: %w", path, cmp.Or(err, errLocked))
	}
	tornBytes, warnings, err := scan(file, path, func(t Trial, _ []byte) { visit(t) })
	if err != nil {
		return nil, nil, err
	}
	store = &Store{file: file, lock: lock}
	return store, warnings, store.mendEnd(tornBytes)
}

// mendEnd leaves the file empty or ending in a whole line.
func (s *Store) mendEnd(tornBytes int) error {
	info, err := s.file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	s.size = info.Size() - int64(tornBytes)
	var edge [1]byte
	if _, err := s.file.ReadAt(edge[:], 0); err != nil {
		return err
	}
	if edge[0] >= 0xfe {
		return fmt.Errorf("%s was saved as UTF-16, so trials cannot be added to it: save it as UTF-8", s.file.Name())
	}
	if tornBytes > 0 {
		return s.file.Truncate(s.size)
	}
	if _, err := s.file.ReadAt(edge[:], s.size-1); err != nil || edge[0] == '\n' {
		return err
	}
	return s.write([]byte{'\n'})
}

// Append adds a trial and waits until it is on disk. If that fails, the file is as it was before.
func (s *Store) Append(t Trial) error {
	line, err := json.Marshal(t)
	if err != nil {
		return err
	}
	if len(line) >= maxLineBytes {
		return fmt.Errorf("the trial's record is over the limit of %d MiB", maxLineBytes>>20)
	}
	return s.write(append(line, '\n'))
}

func (s *Store) write(line []byte) error {
	_, err := s.file.WriteAt(line, s.size)
	if err == nil {
		err = s.file.Sync()
	}
	if err != nil {
		return errors.Join(err, s.file.Truncate(s.size))
	}
	s.size += int64(len(line))
	return nil
}

// Close releases the file.
func (s *Store) Close() error { return errors.Join(s.file.Close(), s.lock.Close()) }
