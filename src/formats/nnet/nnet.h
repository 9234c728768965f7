/* NeuralNetwork.NET's .nnet: a network with its weights, in one gzip stream. */
#pragma once

#include "core/os/file.h"
#include "formats/formats.h"

/* Whether a file that begins so is one. It has no magic, so this goes by the shapes at its start. */
bool tl_nnet_recognised(tl_bytes start);
/* `bytes` is the whole file. The model is resolved and has its weights; the caller destroys it. */
talus_status tl_read_nnet(const char *path, tl_bytes bytes, const tl_read_options *options, tl_model **model);
