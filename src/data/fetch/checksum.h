/* Checksums of files, through OpenSSL's libcrypto, which libcurl brings with it. */
#pragma once

#include "core/text.h"

enum { TL_SHA256_DIGITS = 64, TL_GIT_DIGITS = 40 };

/* In lower-case hexadecimal: the file's SHA-256, or with `as_git` the SHA-1 by which Git names its contents. */
talus_status tl_file_checksum(const char *path, bool as_git, tl_label *checksum);
