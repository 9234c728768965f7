#pragma once

/* A GPU's group finds the indices of its rows of a product in hash tables that have TL_SLOTS in all. */
enum { TL_PATTERN_ITEMS = 256, TL_SLOTS = 4096, TL_SLOTS_PER_ITEM = TL_SLOTS / TL_PATTERN_ITEMS };

/* What counting a product's entries reports: whether a table was too small, and the count in units, rounded up. */
enum { TL_OVERFLOWED, TL_UNITS_COUNTED, TL_COUNT_REPORTS, TL_COUNT_UNIT = 64 };
