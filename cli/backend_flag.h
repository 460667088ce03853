#pragma once

#include <map>
#include <string>

#include "CLI/App.hpp"
#include "engine/backend.h"

namespace earshot {

// Adds --backend to a command. `backend` must outlive the parse.
inline void AddBackendFlag(CLI::App& command, Backend& backend) {
  const std::map<std::string, Backend> by_name = {
      {"embree", Backend::kEmbree}, {"cuda", Backend::kCuda}, {"cuda-host", Backend::kCudaHost}};
  const auto set = [&backend, by_name](const std::string& name) { backend = by_name.at(name); };
  command.add_option_function<std::string>("--backend", set, "What traces the rays")
      ->transform(CLI::IsMember(by_name, CLI::ignore_case))
      ->default_str("embree");
}

}  // namespace earshot
