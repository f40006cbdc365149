#include "textflag.h"

#define STORE(crc, at) \
	NOTL   crc; \
	BSWAPL crc; \
	MOVL   crc, at(DI)

// func sumGroup(sums *[32]byte, data *[4096]byte)
TEXT ·sumGroup(SB), NOSPLIT, $0-16
	MOVQ sums+0(FP), DI
	MOVQ data+8(FP), SI
	LEAQ 512(SI), CX
	LEAQ 4096(SI), R13  // the next group, which no prefetcher finds in this pattern
	MOVL $-1, AX
	MOVL AX, BX
	MOVL AX, DX
	MOVL AX, R8
	MOVL AX, R9
	MOVL AX, R10
	MOVL AX, R11
	MOVL AX, R12

word:
	PREFETCHT0 (R13)
	CRC32Q     (SI), AX
	CRC32Q     512(SI), BX
	CRC32Q     1024(SI), DX
	CRC32Q     1536(SI), R8
	CRC32Q     2048(SI), R9
	CRC32Q     2560(SI), R10
	CRC32Q     3072(SI), R11
	CRC32Q     3584(SI), R12
	ADDQ       $64, R13
	ADDQ       $8, SI
	CMPQ       SI, CX
	JB         word

	STORE(AX, 0)
	STORE(BX, 4)
	STORE(DX, 8)
	STORE(R8, 12)
	STORE(R9, 16)
	STORE(R10, 20)
	STORE(R11, 24)
	STORE(R12, 28)
	RET
