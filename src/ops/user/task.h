/* From a node of a user's kernel to its task. This is the only place where a model's own code is compiled. */
#pragma once

#include "ops/op.h"
#include "ops/user/user.h"

enum { TL_USER_Y = TL_USER_OPERANDS, TL_USER_DY, TL_USER_TENSORS };

typedef struct tl_user_params {
    tl_user_kernels kernels;
    int written;                 /* TL_USER_Y, or the operand whose gradient is */
    int inputs[TL_USER_TENSORS]; /* each tensor's place among the node's inputs, or -1 */
} tl_user_params;

talus_status tl_user_prepare(const tl_site *site, tl_task *task);
