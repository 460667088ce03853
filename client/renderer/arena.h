#pragma once

#include <cstddef>
#include <memory_resource>

namespace earshot::render {

// Holds all of one renderer's audio memory until it is destroyed, on huge pages where the system
// offers them: a quantum touches more small pages than a processor keeps track of.
class Arena {
 public:
  Arena();

  std::pmr::memory_resource* memory();

 private:
  class Pages final : public std::pmr::memory_resource {
    void* do_allocate(std::size_t bytes, std::size_t alignment) override;
    void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override;
    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
      return this == &other;
    }
  };

  Pages pages_;
  std::pmr::monotonic_buffer_resource buffer_;
};

}  // namespace earshot::render
