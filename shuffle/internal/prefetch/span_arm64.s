#include "textflag.h"

// func span(address, size uintptr)
TEXT ·span(SB), NOSPLIT|NOFRAME, $0-16
	MOVD address+0(FP), R0
	MOVD size+8(FP), R1
	PRFM (R0), PLDL1KEEP
	ADD  R1>>1, R0, R2
	PRFM (R2), PLDL1KEEP
	ADD  R1, R0, R2
	SUB  $1, R2
	PRFM (R2), PLDL1KEEP
	RET
