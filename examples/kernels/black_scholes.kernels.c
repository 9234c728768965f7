/* The prices of European options: a helper, and the math library. */
#include <talus/kernel.h>

TALUS_KERNEL_FILE(black_scholes_kernels);

TALUS_HELPER float normal_below(float x) {
    return 0.5F * erfc(x * -0.70710678F);
}

TALUS_ITEM_KERNEL(black_scholes,
                  (TALUS_VAL(float, rate), TALUS_VAL(float, volatility), TALUS_IN(float, spots),
                   TALUS_IN(float, strikes), TALUS_IN(float, years), TALUS_OUT(float, calls), TALUS_OUT(float, puts))) {
    const int64_t i = talus_id(0);
    const float spot = spots[i], spread = volatility * sqrt(years[i]), discounted = strikes[i] * exp(-rate * years[i]);
    const float d = log(spot / discounted) / spread + 0.5F * spread;
    const float call = spot * normal_below(d) - discounted * normal_below(d - spread);
    calls[i] = call;
    puts[i] = call - spot + discounted;
}
