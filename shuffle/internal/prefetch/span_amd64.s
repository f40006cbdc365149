#include "textflag.h"

// func span(address, size uintptr)
TEXT ·span(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ       address+0(FP), AX
	MOVQ       size+8(FP), BX
	PREFETCHT0 (AX)
	PREFETCHT0 -1(AX)(BX*1)
	SHRQ       $1, BX
	PREFETCHT0 (AX)(BX*1)
	RET
