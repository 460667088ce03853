#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/stages/endpoint.h"

namespace earshot {

// A world's directivities, built-in and given, as energies.
class Beams {
 public:
  // Every table is resampled to this many rows, two degrees apart.
  static constexpr std::uint32_t kRows = 91;

  Beams();

  // True if that changes a table that was there.
  absl::StatusOr<bool> Set(const std::string& name, const Directivity& directivity);

  // Its rows are within rows(), and stay where they are. Null for no name.
  [[nodiscard]] absl::StatusOr<const Bands*> Find(const std::string& name) const;

  [[nodiscard]] const std::vector<Bands>& rows() const { return rows_; }

 private:
  std::map<std::string, std::size_t> first_rows_;
  std::vector<Bands> rows_;
};

}  // namespace earshot
