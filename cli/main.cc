#include <algorithm>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <limits>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "cli/backend_flag.h"
#include "cli/bench/bench_command.h"
#include "cli/choice_flag.h"
#include "cli/demo/demo_command.h"
#include "cli/file_flag.h"
#include "cli/render_command.h"
#include "cli/serve_command.h"
#include "cli/simulate_command.h"
#include "engine/directivity.h"

namespace earshot {
namespace {

constexpr int kUsageError = 2;
constexpr double kNoLimit = std::numeric_limits<double>::infinity();

// Unlike CLI::Range, refuses NaN.
CLI::Validator Between(double low, double high) {
  const std::string range = absl::StrFormat("%.10g to %.10g", low, high);
  const auto check = [=](const std::string& text) {
    double value = 0;
    const bool valid = absl::SimpleAtod(text, &value) && value >= low && value <= high;
    return valid ? "" : absl::StrFormat("\"%s\" is not a number from %s", text, range);
  };
  return {check, range};
}

void AddSceneFlags(CLI::App& command, JobOptions& job) {
  AddFile(command, "scene", job.scene_path, "The level: OBJ, glTF, FBX, STL, PLY and more")
      ->required();
  AddFile(command, "--sources", job.sources_path, "One \"x y z\" a line")->required();
  AddFile(command, "--listeners", job.listeners_path, "The same, for listeners")->required();
  AddFile(command, "--tracks", job.tracks_path, "Where the points are in earlier updates");
  AddChoice(command, "--space", job.space, "Units and axes; the default is metres with +Y up",
            {{"default", Space()},
             {"godot", Space::Godot()},
             {"unity", Space::Unity()},
             {"unreal", Space::Unreal()}});
  AddChoice(command, "--walls", job.scene_traits.walls, "How faces add up to walls",
            {{"auto", Walls::kAuto}, {"sheets", Walls::kSheets}, {"solids", Walls::kSolids}});
  AddFile(command, "--materials", job.materials_path,
          "CSV: name, a63 ... a8000, s63 ... s8000, tl63 ... tl8000");
  command.add_option("--absorption", job.absorption, "Of all surfaces not in --materials")
      ->check(Between(0, 1));
  command.add_option("--scattering", job.scattering, "Of all surfaces not in --materials")
      ->check(Between(0, 1));
  command
      .add_option("--transmission-loss", job.transmission_loss_db,
                  "Of each whole wall not in --materials")
      ->type_name("DB")
      ->check(Between(0, kNoLimit));
  command.add_option("--ignore", job.ignored_materials, "Leave out the surfaces of this material")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_option("--layer", job.layers, "Cover this share of a surface with a material")
      ->type_name("SURFACE MATERIAL SHARE")
      ->allow_extra_args(false);
  command.add_flag_callback(
      "--no-air", [&job] { job.atmosphere.absorbs = false; }, "Turn off air absorption");
  command.add_option("--temperature", job.atmosphere.temperature_c, "Of the air, in Celsius")
      ->check(Between(-50, 60))
      ->capture_default_str();
  command.add_option("--humidity", job.atmosphere.humidity_percent, "Relative, in percent")
      ->check(Between(0, 100))
      ->capture_default_str();
}

void AddPointFlags(CLI::App& command, JobOptions& job) {
  command.add_option("--source-level", job.source.level_db, "SPL at 1 m; decides what is audible")
      ->type_name("DB")
      ->check(Between(-50, 200))
      ->capture_default_str();
  command.add_option("--source-radius", job.source.radius, "A large source is hidden gradually")
      ->check(Between(0, kNoLimit));
  command.add_option("--source-range", job.source.range, "No listener hears it from farther away")
      ->check(Between(0, kNoLimit));
  std::vector<std::string> names;
  for (const auto& [name, directivity] : BuiltInDirectivities()) names.push_back(name);
  command.add_option("--directivity", job.source.directivity, "Of every source")
      ->transform(CLI::IsMember(names, CLI::ignore_case));
  const auto set_forward = [&job](const Vector& forward) {
    if (forward == Vector{}) throw CLI::ValidationError("--source-forward", "it points nowhere");
    job.source.forward = forward;
  };
  command.add_option_function<Vector>("--source-forward", set_forward, "Where every source points")
      ->type_name("X Y Z")
      ->delimiter(',')
      ->needs("--directivity");
  command.add_option("--noise-floor", job.noise_floor_db, "SPL under which a pair is inaudible")
      ->type_name("DB")
      ->check(Between(-100, 200))
      ->capture_default_str();
}

void AddTracingFlags(CLI::App& command, JobOptions& job) {
  AddChoice(command, "--quality", job.trace.quality, "Realtime is what a server runs",
            {{"realtime", Quality::kRealtime},
             {"high", Quality::kHigh},
             {"reference", Quality::kReference}});
  command.add_option("--taps", job.trace.max_taps, "The most reflected paths for a pair")
      ->check(Between(0, kMaxTaps))
      ->capture_default_str();
  command.add_option("--updates", job.updates, "Updates to run, each 100 ms of play")
      ->check(Between(1, 1'000'000))
      ->capture_default_str();
  command.add_option("--seed", job.trace.seed, "Equal seeds give equal results")
      ->capture_default_str();
  AddBackendFlag(command, job.backend);
  command.add_option("--threads", job.threads, "Threads that trace; 0 is one for each core")
      ->check(Between(0, 1024))
      ->capture_default_str();
}

void AddServerFlags(CLI::App& command, RemoteOptions& server) {
  command.add_option("--server", server.address, "Run the job on this server, or on unix:PATH")
      ->type_name("HOST:PORT");
  for (CLI::Option* flag :
       {AddFile(command, "--secret-file", server.secret_path, "Holds a game server's secret"),
        command.add_flag("--tls", server.tls, "Use TLS; the next four imply it"),
        AddFile(command, "--tls-ca", server.tls_ca_path,
                "Trust these, not the system's authorities"),
        AddFile(command, "--tls-cert", server.tls_cert_path, "For mutual TLS"),
        AddFile(command, "--tls-key", server.tls_key_path, "That certificate's key"),
        command.add_option("--tls-name", server.tls_name, "The name in the server's certificate"),
        command.add_flag("--tls-proxy", server.tls_proxy, "Something else adds TLS")}) {
    flag->needs("--server");
  }
}

void AddSimulateCommand(CLI::App& app) {
  const auto options = std::make_shared<SimulateOptions>();
  CLI::App& command =
      *app.add_subcommand("simulate", "Print how each source reaches each listener");
  AddSceneFlags(command, options->job);
  AddPointFlags(command, options->job);
  AddTracingFlags(command, options->job);
  AddServerFlags(command, options->job.server);
  command.add_flag("--json", options->json, "Print every band and path as JSON");
  command.callback([options] { Simulate(*options); });
}

void AddRenderCommand(CLI::App& app) {
  const auto options = std::make_shared<RenderOptions>();
  CLI::App& command = *app.add_subcommand("render", "Write what the first listener hears");
  AddSceneFlags(command, options->job);
  AddPointFlags(command, options->job);
  AddTracingFlags(command, options->job);
  AddServerFlags(command, options->job.server);
  AddFile(command, "--input", options->input_path, "The sound that every source plays")->required();
  AddFile(command, "--output", options->output_path, "The WAV file to write")->required();
  AddChoice(command, "--layout", options->renderer.layout,
            "Headphones, loudspeakers, AmbiX or plain pressure",
            {{"binaural", OutputLayout::kBinaural},
             {"stereo", OutputLayout::kStereo},
             {"5.1", OutputLayout::kSurround51},
             {"7.1", OutputLayout::kSurround71},
             {"ambisonics", OutputLayout::kAmbisonics},
             {"mono", OutputLayout::kMono}});
  command.add_option("--order", options->renderer.ambisonic_order, "Of --layout ambisonics")
      ->check(CLI::Range(1, 3))
      ->capture_default_str();
  AddFile(command, "--sofa", options->renderer.sofa_path, "The HRTF, in place of the built-in one");
  command
      .add_option("--bit-rate", options->bits_per_second, "The listener's budget, in bits a second")
      ->check(CLI::Range(kMinBitsPerSecond, kMaxBitsPerSecond))
      ->capture_default_str();
  command.callback([options] { Render(*options); });
}

void AddBenchCommand(CLI::App& app) {
  const auto options = std::make_shared<BenchOptions>();
  CLI::App& command = *app.add_subcommand("bench", "Load a running server, and print how it fares");
  AddServerFlags(command, options->server);
  command.get_option("--server")->required();
  command.add_option("--metrics", options->metrics, "The server's, for its side of the figures")
      ->type_name("HOST:PORT");
  command.add_option("--world", options->worlds, "Play this many of this size; may be repeated")
      ->type_name("LISTENERSxSOURCES[:COUNT]")
      ->capture_default_str();
  command.add_option("--level", options->level, "Holds a scene and tracks, in place of the town")
      ->type_name("DIR");
  const auto number = [&](const char* flag, auto& value, double low, double high,
                          const char* help) {
    return command.add_option(flag, value, help)->check(Between(low, high))->capture_default_str();
  };
  number("--seconds", options->seconds, 0.1, 1e6, "How long to measure");
  number("--warm", options->warm_s, 0, 3600, "Seconds to play before that");
  number("--ramp", options->ramp_s, 0, 3600, "Seconds between the starts of worlds");
  number("--churn", options->churn_s, 0, 3600, "A world's mean life in seconds; 0 is no churn");
  number("--spike", options->spike_sources, 0, 4095, "New sources in one frame, every 3 s");
  number("--upload", options->upload_triangles, 0, 15e6, "Upload meshes of this many triangles");
  number("--transmission-loss", options->transmission_loss_db, 0, kNoLimit, "Of every wall, in dB");
  command.add_flag("--relay", options->relays, "Each game server reads all its players' packets");
  command.add_flag("--queries", options->queries, "Then time queries of the first world")
      ->excludes("--churn");
  command.callback([options] { Bench(*options); });
}

void AddDemoCommand(CLI::App& app) {
  const auto path = std::make_shared<std::string>("demo.wav");
  CLI::App& command = *app.add_subcommand("demo", "Play a short match and record one player");
  AddFile(command, "--output", *path, "The WAV file to write")->capture_default_str();
  command.callback([path] { RunDemo(*path); });
}

int Fail(const std::string& message, int status = EXIT_FAILURE) {
  std::cerr << "earshot: " << message << "\n";
  return status;
}

// CLI11 would quote every stray word, and `--tls-key $(cat key)` makes such words of a secret.
std::string FirstStray(const CLI::App& app, int argc, char** argv) {
  const std::string word = app.remaining(true).at(0);
  std::string name = word.substr(0, word.find('='));
  const bool is_name = (name.starts_with("--") || app.get_subcommands().empty()) &&
                       name.find_first_not_of("-abcdefghijklmnopqrstuvwxyz") == std::string::npos;
  if (is_name) return name;
  return absl::StrFormat("argument %d", std::find(argv + 1, argv + argc, word) - argv);
}

int Main(int argc, char** argv) {
  CLI::App app("Earshot tells every player of a match how every sound reaches them.", "earshot");
  app.set_version_flag("--version", "earshot " EARSHOT_VERSION);
  app.require_subcommand(0, 1);
  AddSimulateCommand(app);
  AddRenderCommand(app);
  AddServeCommands(app);
  AddBenchCommand(app);
  AddDemoCommand(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::RuntimeError& logged) {
    return logged.get_exit_code();
  } catch (const CLI::ExtrasError&) {
    return Fail(FirstStray(app, argc, argv) + " was not expected (see --help)", kUsageError);
  } catch (const CLI::ParseError& error) {
    return Fail(std::string(error.what()) + " (see --help)", kUsageError);
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kUsageError;
  }
  return std::cout.flush() ? EXIT_SUCCESS : Fail("cannot write to standard output");
}

}  // namespace
}  // namespace earshot

int main(int argc, char** argv) {
  try {
    return earshot::Main(argc, argv);
  } catch (const std::bad_alloc&) {
    return earshot::Fail("out of memory");
  } catch (const std::exception& error) {
    return earshot::Fail(error.what());
  }
}
