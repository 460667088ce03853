#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <exception>
#include <new>
#include <span>
#include <string>
#include <type_traits>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "earshot/common.h"
#include "packet/scene.h"

// Not part of the API. It is exported so that both libraries keep one last error.
extern "C" void earshot_internal_set_error(const char* message, std::size_t size) noexcept;

// What every call of the C API does on the way in and out.
namespace earshot::c {

// For the audio thread. Only in the player's library.
void SetLiteralError(const char* message) noexcept;

inline earshot_result ResultOf(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return EARSHOT_OK;
    case absl::StatusCode::kInvalidArgument:
      return EARSHOT_INVALID_ARGUMENT;
    case absl::StatusCode::kNotFound:
      return EARSHOT_NOT_FOUND;
    case absl::StatusCode::kAlreadyExists:
      return EARSHOT_ALREADY_EXISTS;
    case absl::StatusCode::kResourceExhausted:
      return EARSHOT_EXHAUSTED;
    case absl::StatusCode::kUnavailable:
      return EARSHOT_UNAVAILABLE;
    case absl::StatusCode::kDeadlineExceeded:
      return EARSHOT_TIMED_OUT;
    case absl::StatusCode::kUnimplemented:
      return EARSHOT_UNSUPPORTED;
    case absl::StatusCode::kUnauthenticated:
    case absl::StatusCode::kPermissionDenied:
      return EARSHOT_DENIED;
    default:
      return EARSHOT_FAILED;
  }
}

inline earshot_result Conclude(earshot_result result) { return result; }

inline earshot_result Conclude(const absl::Status& status) {
  if (!status.ok()) earshot_internal_set_error(status.message().data(), status.message().size());
  return ResultOf(status);
}

// Ends a call from within the checks below, so that reading its arguments is plain code.
struct Refusal {
  absl::Status status;
};

[[noreturn]] void Refuse(const auto&... words) {
  throw Refusal{absl::InvalidArgumentError(absl::StrCat(words...))};
}

// Runs the body of a call, which returns an absl::Status, an earshot_result or nothing.
earshot_result Guard(const auto& body) noexcept {
  const auto fail = [](earshot_result result, const char* message) {
    earshot_internal_set_error(message, std::strlen(message));
    return result;
  };
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return EARSHOT_OK;
    } else {
      return Conclude(body());
    }
  } catch (const Refusal& refusal) {
    return Conclude(refusal.status);
  } catch (const std::bad_alloc&) {
    return fail(EARSHOT_EXHAUSTED, "out of memory");
  } catch (const std::exception& error) {
    return fail(EARSHOT_FAILED, error.what());
  } catch (...) {
    return fail(EARSHOT_FAILED, "an unknown exception was thrown");
  }
}

// Also checks the size of a struct that has one.
template <typename T>
T& Need(T* pointer, const char* name) {
  if (pointer == nullptr) Refuse(name, " is NULL");
  if constexpr (requires { pointer->struct_size; }) {
    if (pointer->struct_size != sizeof(T)) {
      Refuse(name, " has a struct_size of ", pointer->struct_size, ", but this library's is ",
             sizeof(T), "; fill it with its init call first");
    }
  }
  return *pointer;
}

// For a struct that has grown from `first_size`. What the caller's lacks is zero.
template <typename T>
T NeedGrown(const T* pointer, std::size_t first_size, const char* name) {
  std::uint32_t size = 0;
  if (pointer != nullptr) std::memcpy(&size, pointer, sizeof size);
  if (size != first_size) return Need(pointer, name);
  T whole{};
  std::memcpy(&whole, pointer, size);
  return whole;
}

// Clears an out-parameter, so that it is harmless if the call fails.
template <typename T>
T& Out(T* pointer, const char* name) {
  return Need(pointer, name) = {};
}

inline std::string Text(const char* text, const char* name) { return &Need(text, name); }
inline std::string TextOrEmpty(const char* text) { return text == nullptr ? "" : text; }

template <typename T>
std::span<T> Array(T* items, std::size_t count, const char* name, std::size_t limit) {
  if (count > limit) {
    throw Refusal{absl::ResourceExhaustedError(
        absl::StrCat("there are ", count, " ", name, "; the limit is ", limit))};
  }
  if (count > 0) Need(items, name);
  return {items, count};
}

// The C constants have the values of the C++ ones.
template <typename Enum>
Enum Choice(std::int32_t value, Enum last, const char* name) {
  if (value < 0 || value > static_cast<int>(last)) Refuse("unknown ", name, " ", value);
  return static_cast<Enum>(value);
}

// `size` is the caller's, which may be of another version.
template <typename T>
void Init(T* out, std::size_t size, T defaults) {
  if (out == nullptr) return;
  defaults.struct_size = static_cast<std::uint32_t>(size);
  std::memcpy(out, &defaults, std::min(size, sizeof(T)));
}

inline Vector FromC(const earshot_vec3& v) { return {v.x, v.y, v.z}; }

inline Direction DirectionOf(const earshot_vec3& v) {
  return {static_cast<float>(v.x), static_cast<float>(v.y), static_cast<float>(v.z)};
}

template <typename T>
earshot_vec3 ToC(const std::array<T, 3>& v) {
  return {v[0], v[1], v[2]};
}

inline Space FromC(const earshot_space& space) {
  return {space.metres_per_unit, FromC(space.right), FromC(space.up), FromC(space.forward)};
}

inline earshot_space ToC(const Space& space) {
  return {space.metres_per_unit, ToC(space.right), ToC(space.up), ToC(space.forward)};
}

}  // namespace earshot::c
