// slang's own build generates this header. A static library exports nothing.
#pragma once

#define SLANG_EXPORT
