#include "textflag.h"

// MARK stores the place of the lowest bit of AX, and clears it.
#define MARK(n) \
	TZCNTQ AX, DX; \
	ADDL   R12, DX; \
	MOVL   DX, (4*n)(R13); \
	BLSRQ  AX, AX

// FIRST stores the index among the marks of the lowest bit of BX, and clears it.
#define FIRST(n) \
	LEAQ    -1(BX), DX; \
	ANDNQ   DX, BX, DX; \
	ANDQ    AX, DX; \
	POPCNTQ DX, DX; \
	ADDL    R9, DX; \
	MOVL    DX, (4*n)(R13); \
	BLSRQ   BX, BX

// More is stored than most blocks have, since a branch for each bit would be mispredicted.
TEXT ·markVectors(SB), NOSPLIT, $0-96
	MOVQ         marks_base+0(FP), R8
	MOVQ         marks_len+8(FP), R9
	MOVQ         firsts_base+24(FP), R10
	MOVQ         firsts_len+32(FP), R11
	MOVQ         text_base+48(FP), SI
	MOVQ         text_len+56(FP), DI
	MOVL         offset+72(FP), R12
	MOVBLZX      separator+76(FP), AX
	VMOVD        AX, X0
	VPBROADCASTB X0, Y0
	MOVL         $10, AX
	VMOVD        AX, X1
	VPBROADCASTB X1, Y1
	JMP          next

block:
	VPCMPEQB  (SI), Y0, Y2
	VPCMPEQB  32(SI), Y0, Y3
	VPCMPEQB  (SI), Y1, Y4
	VPCMPEQB  32(SI), Y1, Y5
	VPMOVMSKB Y2, AX
	VPMOVMSKB Y3, CX
	VPMOVMSKB Y4, BX
	VPMOVMSKB Y5, DX
	SHLQ      $32, CX
	SHLQ      $32, DX
	ORQ       DX, BX // the line ends
	ORQ       CX, AX
	ORQ       BX, AX // and the separators with them

	LEAQ    (R10)(R11*4), R13
	POPCNTQ BX, CX
	ADDQ    CX, R11

firsts:
	FIRST(0)
	FIRST(1)
	LEAQ 8(R13), R13
	JNZ  firsts

	LEAQ    (R8)(R9*4), R13
	POPCNTQ AX, CX
	ADDQ    CX, R9

marks:
	MARK(0)
	MARK(1)
	MARK(2)
	MARK(3)
	MARK(4)
	MARK(5)
	MARK(6)
	MARK(7)
	MARK(8)
	MARK(9)
	MARK(10)
	MARK(11)
	MARK(12)
	MARK(13)
	LEAQ 56(R13), R13
	JNZ  marks

	ADDQ $64, SI
	ADDL $64, R12

next:
	SUBQ $64, DI
	JGE  block
	VZEROUPPER
	MOVQ R9, nMarks+80(FP)
	MOVQ R11, nFirsts+88(FP)
	RET
