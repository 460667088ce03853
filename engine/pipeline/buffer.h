#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include "engine/math/box_set.h"

namespace earshot {

// An array in a device's memory. It never shrinks, so a world in steady state allocates nothing.
// The host reaches its contents only through Write() and Read().
template <typename T, typename Device>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit Buffer(Device& device) : device_(&device) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(Buffer&& other) noexcept {
    Swap(other);
    return *this;
  }
  ~Buffer() { device_->Free(data_, capacity_ * sizeof(T)); }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  // Keeps the contents, and leaves new elements undefined.
  T* Resize(std::size_t size) {
    if (size > capacity_) {
      const std::size_t capacity = size + size / 4;
      auto* data = static_cast<T*>(device_->Allocate(capacity * sizeof(T)));
      std::swap(data, data_);
      if (size_ > 0) device_->Copy(data_, data, size_ * sizeof(T));
      device_->Free(data, std::exchange(capacity_, capacity) * sizeof(T));
    }
    size_ = size;
    return data_;
  }

  // Keeps the contents, and sets every byte of the new elements.
  T* Resize(std::size_t size, unsigned char byte) {
    const std::size_t old_size = size_;
    Resize(size);
    if (size > old_size) device_->Fill(data_ + old_size, byte, (size - old_size) * sizeof(T));
    return data_;
  }

  // Drops the contents.
  T* Reset(std::size_t size) {
    size_ = 0;
    return Resize(size);
  }
  T* Reset(std::size_t size, unsigned char byte) {
    size_ = 0;
    return Resize(size, byte);
  }

  T* Write(std::span<const T> values) {
    Reset(values.size());
    if (!values.empty()) device_->Copy(data_, values.data(), values.size_bytes());
    return data_;
  }

  // Waits for the device. The result is valid until the buffer is next used.
  std::span<const T> Read() {
    return {static_cast<const T*>(
                mirror_.Read(*device_, data_, size_ * sizeof(T), capacity_ * sizeof(T))),
            size_};
  }

  void Swap(Buffer& other) {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  Device* device_;
  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  typename Device::Mirror mirror_;
};

template <typename Device>
BoxSet WriteBoxes(std::span<const Box> boxes, Buffer<BoxSet::Block, Device>& buffer) {
  const BoxSet::Block* blocks = buffer.Write(BoxSet::Pack(boxes));
  return {blocks, static_cast<std::uint32_t>(buffer.size())};
}

}  // namespace earshot
