#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "gtest/gtest.h"

namespace earshot {

// Runs each test in an empty folder of its own, so that files go by their bare names.
class FolderTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    std::filesystem::current_path(folder_);
  }

  void TearDown() override {
    std::filesystem::current_path(original_);
    std::filesystem::remove_all(folder_);
  }

  // Returns `name`.
  static std::string Write(const std::string& name, const std::string& bytes) {
    std::ofstream(name, std::ios::binary) << bytes;
    return name;
  }

  static std::string Read(const std::string& name) {
    std::ostringstream bytes;
    bytes << std::ifstream(name, std::ios::binary).rdbuf();
    return bytes.str();
  }

 private:
  std::filesystem::path original_ = std::filesystem::current_path();
  std::string folder_ = testing::TempDir() + "earshot-XXXXXX";
};

}  // namespace earshot
