#include "client/renderer/arena.h"

#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace earshot::render {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

}  // namespace

Arena::Arena() : buffer_(2 * kHugePageBytes, &pages_) {}

std::pmr::memory_resource* Arena::memory() {
#ifdef __SANITIZE_ADDRESS__
  return std::pmr::new_delete_resource();  // So that it sees where each array ends.
#else
  return &buffer_;
#endif
}

void* Arena::Pages::do_allocate(std::size_t bytes, std::size_t /*alignment*/) {
  void* memory = operator new(bytes, std::align_val_t{kHugePageBytes});
#ifdef __linux__
  madvise(memory, bytes, MADV_HUGEPAGE);  // Only a hint.
#endif
  return memory;
}

void Arena::Pages::do_deallocate(void* memory, std::size_t /*bytes*/, std::size_t /*alignment*/) {
  operator delete(memory, std::align_val_t{kHugePageBytes});
}

}  // namespace earshot::render
