#pragma once

#include <cmath>
#include <cstddef>
#include <memory>

#include "cli/bench/level.h"
#include "cli/or_throw.h"
#include "engine/world.h"
#include "packet/mesh_builder.h"

namespace earshot {

// What goes on in a match, besides people walking.
struct Happenings {
  // Sets them as of that update. Each stands where one of the sources' tracks starts.
  void Apply(const Level& level, int update, World& world) const {
    const auto place = [&](std::size_t i, double up_m) {
      Position position = WalkerAt(level.tracks.sources, i, 0);
      position[1] += up_m;
      return position;
    };
    for (std::size_t i = 0; update == 0 && i < props; ++i) {
      Position position = place(i, -1);
      position[0] += 2 * std::sin(static_cast<double>(i));
      position[2] += 2 * std::cos(1.7 * static_cast<double>(i));
      OrThrow(world.SetInstance(1 + doors + i, prop, {.translation_m = position}));
    }
    const double c = std::cos(0.1 * update), s = std::sin(0.1 * update);
    for (std::size_t i = 0; i < doors; ++i) {
      OrThrow(
          world.SetInstance(1 + i, door, {{{{c, 0, s}, {0, 1, 0}, {-s, 0, c}}}, place(i, -1.2)}));
    }
    for (std::size_t i = 0; i < capsules; ++i) {
      const auto [x, y, z] = WalkerAt(level.tracks.listeners, i, update);
      OrThrow(world.SetCapsule({i, {x, y - 1.2, z}, {x, y, z}, 0.25}));
    }
    for (std::size_t i = 0; update == 0 && i < volumes; ++i) {
      OrThrow(world.SetVolume({i,
                               Shape::kEllipsoid,
                               {{{{4, 0, 0}, {0, 3, 0}, {0, 0, 4}}}, place(i, 0)},
                               {0, 0, 0, 0.1f, 0.2f, 0.3f, 0.5f, 1}}));
    }
  }

  static std::shared_ptr<const Mesh> Block(const Position& size) {
    MeshData mesh;
    AddBox(mesh, {0, 0, 0}, size);
    return OrThrow(Mesh::Create(mesh));
  }

  std::size_t doors = 0;
  std::size_t props = 0;
  std::size_t capsules = 0;
  std::size_t volumes = 0;
  std::shared_ptr<const Mesh> door = Block({1, 2, 0.05});
  std::shared_ptr<const Mesh> prop = Block({0.2, 0.2, 0.2});
};

}  // namespace earshot
