#include "go_asm.h"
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

#define ZERO_LINE(at) \
	PREFETCHT1 (const_farCells*8+at)(AX);   \
	PREFETCHT0 (const_AheadCells*8+at)(AX); \
	VMOVUPS    Y0, (at)(AX);                \
	VMOVUPS    Y0, (at+32)(AX)

#define ZERO_4_LINES(at) \
	ZERO_LINE(at);     \
	ZERO_LINE(at+64);  \
	ZERO_LINE(at+128); \
	ZERO_LINE(at+192)

// func zeroSlice(start unsafe.Pointer)
TEXT ·zeroSlice(SB), NOSPLIT, $0-8
	MOVQ   start+0(FP), AX
	VXORPS X0, X0, X0
	ZERO_4_LINES(0)
	ZERO_4_LINES(256)
	ZERO_4_LINES(512)
	ZERO_4_LINES(768)
	VZEROUPPER
	RET

// func PrefetchPairs(base unsafe.Pointer, r Ref, mask uint64)
TEXT ·PrefetchPairs(SB), NOSPLIT, $0-24
	MOVQ base+0(FP), AX
	MOVL r+8(FP), SI
	MOVQ mask+16(FP), CX
	LEAQ (AX)(SI*8), AX
	JMP  test

loop:
	BSFQ       CX, DX
	SHLQ       $7, DX
	PREFETCHT1 (AX)(DX*1)
	PREFETCHT1 64(AX)(DX*1)
	LEAQ       -1(CX), DX
	ANDQ       DX, CX

test:
	TESTQ CX, CX
	JNZ   loop
	RET
