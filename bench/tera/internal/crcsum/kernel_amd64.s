#include "go_asm.h"
#include "textflag.h"

// Both functions do the same arithmetic: on one record in 128-bit registers,
// and on four at once in 512-bit ones.

// FOLD adds block to sum times x^128.
#define FOLD(XOR, block, sum, fold, t) \
	VPCLMULQDQ $0x00, fold, sum, t;   \
	VPCLMULQDQ $0x11, fold, sum, sum; \
	XOR        block, t, t;           \
	XOR        t, sum, sum

// REDUCE brings sum from 128 bits to 96 and to 64, and subtracts its quotient
// times the polynomial. That leaves the CRC in its bits 32 to 63.
#define REDUCE(XOR, AND, sum, fold, narrow, barrett, low32, t) \
	VPCLMULQDQ $0x10, fold, sum, t;  \
	VPSRLDQ    $8, sum, sum;         \
	XOR        t, sum, sum;          \
	AND        low32, sum, t;        \
	VPCLMULQDQ $0x00, narrow, t, t;  \
	VPSRLDQ    $4, sum, sum;         \
	XOR        t, sum, sum;          \
	AND        low32, sum, t;        \
	VPCLMULQDQ $0x10, barrett, t, t; \
	AND        low32, t, t;          \
	VPCLMULQDQ $0x00, barrett, t, t; \
	XOR        t, sum, sum

// func sumSingly(k *kernel, records []byte, length int) uint64
TEXT ·sumSingly(SB), NOSPLIT, $0-48
	MOVQ    k+0(FP), DI
	MOVQ    records_base+8(FP), SI
	MOVQ    records_len+16(FP), DX
	MOVQ    length+32(FP), R8
	ADDQ    SI, DX                   // the end of the records
	VMOVDQU kernel_fold(DI), X9
	VMOVDQU kernel_narrow(DI), X10
	VMOVDQU kernel_barrett(DI), X11
	VMOVDQU kernel_low32(DI), X12
	XORQ    AX, AX

record:
	CMPQ       SI, DX
	JAE        done
	PREFETCHT0 2048(SI)
	PREFETCHT0 2112(SI)
	LEAQ       (SI)(R8*1), CX         // the end of this record
	VMOVDQU    (SI), X0
	VPSHUFB    kernel_pad(DI), X0, X0
	ADDQ       kernel_first(DI), SI

block:
	CMPQ SI, CX
	JAE  reduce
	FOLD(VPXOR, (SI), X0, X9, X1)
	ADDQ $16, SI
	JMP  block

reduce:
	REDUCE(VPXOR, VPAND, X0, X9, X10, X11, X12, X1)
	VPEXTRD $1, X0, BX
	XORQ    kernel_zeros(DI), BX
	ADDQ    BX, AX
	JMP     record

done:
	MOVQ AX, ret+40(FP)
	RET

// GATHER loads 16 bytes from the same place in four records.
#define GATHER(X, Z) \
	VMOVDQU      (SI), X;               \
	VINSERTI32X4 $1, (SI)(R8*1), Z, Z; \
	VINSERTI32X4 $2, (SI)(R8*2), Z, Z; \
	VINSERTI32X4 $3, (SI)(R9*1), Z, Z; \
	PREFETCHT0   (R10);                 \
	ADDQ         $64, R10

// func sumByFours(k *kernel, records []byte, length int) uint64
TEXT ·sumByFours(SB), NOSPLIT, $0-48
	MOVQ            k+0(FP), DI
	MOVQ            records_base+8(FP), SI
	MOVQ            records_len+16(FP), DX
	MOVQ            length+32(FP), R8
	ADDQ            SI, DX
	LEAQ            (R8)(R8*2), R9
	VPBROADCASTQ    kernel_zeros(DI), Z7
	VBROADCASTI32X4 kernel_pad(DI), Z8
	VBROADCASTI32X4 kernel_fold(DI), Z9
	VBROADCASTI32X4 kernel_narrow(DI), Z10
	VBROADCASTI32X4 kernel_barrett(DI), Z11
	VBROADCASTI32X4 kernel_low32(DI), Z12
	VPXORQ          Z3, Z3, Z3              // a sum in the low half of each lane

records:
	CMPQ    SI, DX
	JAE     done
	LEAQ    4096(SI), R10
	LEAQ    (SI)(R8*1), CX
	GATHER(X0, Z0)
	VPSHUFB Z8, Z0, Z0
	ADDQ    kernel_first(DI), SI

block:
	CMPQ SI, CX
	JAE  reduce
	GATHER(X2, Z2)
	FOLD(VPXORQ, Z2, Z0, Z9, Z1)
	ADDQ $16, SI
	JMP  block

reduce:
	REDUCE(VPXORQ, VPANDQ, Z0, Z9, Z10, Z11, Z12, Z1)
	VPSRLQ $32, Z0, Z0
	VPXORQ Z7, Z0, Z0
	VPADDQ Z0, Z3, Z3
	ADDQ   R9, SI
	JMP    records

done:
	VEXTRACTI64X4 $1, Z3, Y0
	VPADDQ        Y0, Y3, Y3
	VEXTRACTI128  $1, Y3, X0
	VPADDQ        X0, X3, X3
	VMOVQ         X3, ret+40(FP)
	VZEROUPPER
	RET
