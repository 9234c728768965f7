/* The rules of talus/kernel/blocks.h, as far as the text shows them. Each list of tokens has partners. */
#pragma once

#include "kernel/text/outline.h"

enum { TL_MOST_NESTING = 200 };

bool tl_opens_block(const tl_token *token);
bool tl_needs_group(const tl_token *token);

/* Refuses what leaves the block that opens at `head`, or needs the whole group inside it. Sets where it ends. */
talus_status tl_vet_block(const tl_tokens *list, int head, int *end);

/* Refuses, in a kernel's body, a block that assigns a variable of the group's. */
talus_status tl_vet_assignments(const tl_tokens *code, int body, int end);
