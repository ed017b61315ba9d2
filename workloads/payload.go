package workloads

import "github.com/heaplab/heaplab/mutator"

// newPayload returns an array of at least one byte, with a mark at each end. It is a safepoint.
func newPayload(m *mutator.Mutator, length, mark int) mutator.Ref {
	payload := m.NewBytes(length)
	data := m.Bytes(payload)
	data[0], data[length-1] = byte(mark>>8), byte(mark)
	return payload
}

// digestPayload reads back what newPayload made. Null gives 0.
func digestPayload(m *mutator.Mutator, payload mutator.Ref) uint64 {
	if payload == 0 {
		return 0
	}
	data := m.Bytes(payload)
	return uint64(len(data)) + uint64(data[0])<<8 + uint64(data[len(data)-1])
}

// digestAll sums up the elements of the array in a root. It is a safepoint.
func digestAll(m *mutator.Mutator, array *mutator.Ref, digest func(*mutator.Mutator, mutator.Ref) uint64) (sum uint64) {
	for i := range m.Len(*array) {
		m.Poll()
		sum += digest(m, m.LoadAt(*array, i))
	}
	return sum
}
