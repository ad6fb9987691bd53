// 64-bit arithmetic in 32-bit halves, since not every device has the wider type.

// value × multiplier / 2^shift with halves rounded up, as its low and high words. shift is below 64.
ivec2 scale_widely(int value, int multiplier, uint shift) {
    int high, signed_low;
    imulExtended(value, multiplier, high, signed_low);
    if (shift == 0) {
        return ivec2(signed_low, high);
    }
    uint carry, half_bit = 1u << ((shift - 1) & 31);
    uint low = uaddCarry(uint(signed_low), shift <= 32 ? half_bit : 0, carry);
    high += int(carry + (shift > 32 ? half_bit : 0));
    if (shift >= 32) {
        return ivec2(high >> (shift - 32), high >> 31);
    }
    return ivec2(low >> shift | uint(high) << (32 - shift), high >> shift);
}
