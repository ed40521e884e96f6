// Included first when compiling against Cap'n Proto 0.9. That release's blob.h compares a C string
// with a StringPtr through a reversed operator, which today's compilers rule out.
#pragma once

#include <kj/string.h>

namespace capnp {

inline bool operator==(const char* a, const kj::StringPtr& b) { return b.operator==(a); }
inline bool operator!=(const char* a, const kj::StringPtr& b) { return b.operator!=(a); }

}  // namespace capnp
