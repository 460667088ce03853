#pragma once

#include <memory>
#include <string_view>

namespace earshot {

// A real server in this process, and a client that makes the calls that a fuzzer's bytes describe.
// Aborts if an answer breaks a promise of the API.
class FuzzedServer {
 public:
  FuzzedServer();
  ~FuzzedServer();

  // One UploadMesh call. Returns whether the mesh was taken.
  bool Upload(std::string_view input);

  // A short lock-step match, edited through DriveWorld and StepWorld. Returns how many paths its
  // plain packets held.
  int Play(std::string_view input);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace earshot
