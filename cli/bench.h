/* The jobs of talus bench that need no model. Each is a cli_command's `run`. */
#pragma once

#include "cli.h"
