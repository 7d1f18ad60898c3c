// Include before Highway, to choose the instruction sets that it compiles a file for.
#pragma once

#ifdef __x86_64__
// AVX-512, AVX2 and plain code cover the machines in use; each further set costs build time.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_EMU128 | HWY_SCALAR))
#else
// The kernels hold vectors in arrays, which vectors of unknown length do not allow.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif
