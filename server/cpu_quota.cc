#include "server/cpu_quota.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"

namespace earshot {
namespace {

namespace fs = std::filesystem;

constexpr double kNone = std::numeric_limits<double>::infinity();

// With no quota, version 2 says "max" and version 1 says -1.
double QuotaIn(const fs::path& group, bool is_version_2) {
  double quota_us = 0, period_us = 0;
  if (is_version_2) {
    std::ifstream(group / "cpu.max") >> quota_us >> period_us;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota_us;
    std::ifstream(group / "cpu.cfs_period_us") >> period_us;
  }
  return quota_us > 0 && period_us > 0 ? quota_us / period_us : kNone;
}

}  // namespace

double CpuQuota(const fs::path& root) {
  double cores = kNone;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',');
    const bool is_version_2 = fields[1].empty();
    if (!is_version_2 && std::ranges::count(controllers, "cpu") == 0) continue;
    // Every ancestor's quota binds too. A container may see its own group as the topmost.
    fs::path group = root / "sys/fs/cgroup" / (is_version_2 ? "" : "cpu");
    cores = std::min(cores, QuotaIn(group, is_version_2));
    for (const fs::path& name : fs::path(fields[2]).relative_path()) {
      cores = std::min(cores, QuotaIn(group /= name, is_version_2));
    }
  }
  return cores;
}

}  // namespace earshot
