/* How the product with a vector is cut up on a GPU: the items of a group, and the terms that each loads at once. */
#pragma once

enum { TL_PRODUCT_ITEMS = 256, TL_PRODUCT_LOADS = 8, TL_PRODUCT_TERMS = TL_PRODUCT_ITEMS * TL_PRODUCT_LOADS };
