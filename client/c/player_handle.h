#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "client/renderer/renderer.h"
#include "earshot/player.h"
#include "packet/compact/receiver.h"

struct earshot_player {
  earshot::Space space;
  double (*clock)(void*) = nullptr;
  void* clock_data = nullptr;
  std::unique_ptr<earshot::Renderer> renderer;  // May be null.
  std::vector<earshot::VoiceInput> voices;      // The audio thread's.
  // Guards the receiver, and makes its holder the renderer's control thread.
  std::mutex mutex;
  earshot::Receiver receiver;
};
