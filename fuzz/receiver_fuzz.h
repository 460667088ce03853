#pragma once

#include <cstddef>
#include <cstdint>

// Gives one Receiver the run of datagrams that the bytes describe, and aborts if its packet is ever
// other than finite, ordered and bounded.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);
