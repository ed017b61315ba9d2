#include "textflag.h"

// func PrefetchObjects(base unsafe.Pointer, refs []Ref)
TEXT ·PrefetchObjects(SB), NOSPLIT, $0-32
	MOVQ base+0(FP), AX
	MOVQ refs_base+8(FP), SI
	MOVQ refs_len+16(FP), CX
	LEAQ (SI)(CX*4), CX
	JMP  test

loop:
	MOVL       (SI), DX
	PREFETCHT0 (AX)(DX*8)
	PREFETCHT0 24(AX)(DX*8)
	ADDQ       $4, SI

test:
	CMPQ SI, CX
	JB   loop
	RET

// func PrefetchTargets(base unsafe.Pointer, slots []Slot)
TEXT ·PrefetchTargets(SB), NOSPLIT, $0-32
	MOVQ base+0(FP), AX
	MOVQ slots_base+8(FP), SI
	MOVQ slots_len+16(FP), CX
	LEAQ (SI)(CX*8), CX
	JMP  test

loop:
	MOVQ       (SI), DX
	MOVL       (AX)(DX*1), DX
	PREFETCHT0 (AX)(DX*8)
	PREFETCHT0 64(AX)(DX*8)
	ADDQ       $8, SI

test:
	CMPQ SI, CX
	JB   loop
	RET

// func PrefetchSpan(base unsafe.Pointer, r Ref, n Cells)
TEXT ·PrefetchSpan(SB), NOSPLIT, $0-16
	MOVQ base+0(FP), AX
	MOVL r+8(FP), SI
	MOVL n+12(FP), CX
	LEAQ (AX)(SI*8), AX
	LEAQ (AX)(CX*8), CX

loop:
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	ADDQ       $128, AX
	CMPQ       AX, CX
	JB         loop
	RET

// func zeroLines(start unsafe.Pointer, bytes, ahead uintptr)
TEXT ·zeroLines(SB), NOSPLIT, $0-24
	MOVQ  start+0(FP), AX
	MOVQ  bytes+8(FP), CX
	MOVQ  ahead+16(FP), DX
	LEAQ  -64(AX)(CX*1), CX
	XORPS X0, X0

	// The first line may be partial, and then overlaps the second.
	MOVUPS X0, (AX)
	MOVUPS X0, 16(AX)
	MOVUPS X0, 32(AX)
	MOVUPS X0, 48(AX)
	PREFETCHT0 (AX)(DX*1)
	ORQ    $63, AX
	INCQ   AX
	JMP    test

loop:
	PREFETCHT0 (AX)(DX*1)
	MOVAPS     X0, (AX)
	MOVAPS     X0, 16(AX)
	MOVAPS     X0, 32(AX)
	MOVAPS     X0, 48(AX)
	ADDQ       $64, AX

test:
	CMPQ AX, CX
	JB   loop

	PREFETCHT0 (CX)(DX*1)
	MOVUPS     X0, (CX)
	MOVUPS     X0, 16(CX)
	MOVUPS     X0, 32(CX)
	MOVUPS     X0, 48(CX)
	RET
