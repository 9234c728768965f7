/* A model's layers and losses as a graph for Graphviz. */
#pragma once

#include "model/model.h"

/* Shapes are shown if the model is resolved. */
void tl_print_graphviz(const tl_model *model, tl_text *text);
talus_status tl_write_graphviz(const tl_model *model, const char *path);
