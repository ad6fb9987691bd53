// What every kernel uses: integer types, device addresses, and a few single instructions.
#pragma once

#define INLINE __device__ __forceinline__

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i16 = short;
using i32 = int;

// An address from the host. Naming its state space spares every access the generic path.
// Converting the address itself, rather than 0, makes nvcc 12.4 loop for ever.
template <class T>
INLINE T* at(u64 address) {
    return reinterpret_cast<T*>(static_cast<u8*>(__cvta_global_to_generic(0)) + address);
}

INLINE void prefetch(const void* address) {
    asm volatile("prefetch.global.L1 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

// `array + index` as one multiply-add. Left to itself, the compiler takes an address apart, and
// keeps each part in registers of its own.
template <u32 STRIDE = 1, class T>
INLINE T* element(T* array, u32 index) {
    u64 address;
    asm("mad.wide.u32 %0, %1, %2, %3;"
        : "=l"(address)
        : "r"(index), "n"(STRIDE * sizeof(T)), "l"(__cvta_generic_to_global(array)));
    return at<T>(address);
}

// A table of 256 entries in shared memory that is never written again. A dot product picks a byte
// of a word, scales it and adds the table's address, all at once.
template <class Entry>
struct ByteTable {
    u32 address;

    INLINE explicit ByteTable(const void* entries) : address(__cvta_generic_to_shared(entries)) {}

    // What `look_up` takes to use byte `number` of its word. With 0 it gives the first entry.
    static INLINE u32 byte(u32 number) { return sizeof(Entry) << 8 * number; }

    INLINE Entry look_up(u32 word, u32 picker) const {
        return *static_cast<const Entry*>(__cvta_shared_to_generic(__dp4a(word, picker, address)));
    }
};

// `sum` plus the high or the low signed half of `pair`.
INLINE i32 add_half(i32 sum, u32 pair, bool high) {
    return __dp2a_lo(i32(pair), high ? 0x100 : 1, sum);
}

// Clamps to 16 signed bits.
INLINE i32 saturate(i32 value) {
    i32 result;
    asm("cvt.sat.s16.s32 %0, %1;" : "=r"(result) : "r"(value));
    return result;
}

constexpr u32 WARP = 32;
constexpr u32 WHOLE_WARP = 0xFFFFFFFF;

// Every thread of the thread block must call this.
template <class Word, class T>
INLINE void copy_to_shared(T& copy, const T& original) {
    static_assert(sizeof(T) % sizeof(Word) == 0);
    for (u32 index = threadIdx.x; index < sizeof(T) / sizeof(Word); index += blockDim.x) {
        reinterpret_cast<Word*>(&copy)[index] = reinterpret_cast<const Word*>(&original)[index];
    }
    __syncthreads();
}
