// Catch2, whose headers moved between versions 2 and 3.
#pragma once

#if PHASOR_CATCH_VERSION >= 3
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif
