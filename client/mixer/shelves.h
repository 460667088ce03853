#pragma once

#include "client/mixer/efx.h"
#include "packet/packet.h"

// EFX's filters as OpenAL Soft builds them: second-order shelves that have their stated gain at
// 250 Hz and at 5 kHz, and go on to twice as many decibels.
namespace earshot::mixer {

// The energy that it lets through.
BandValues Response(const EfxFilter& filter);

// The filter that comes nearest to `energy`, with most heed to its strongest bands. Its gain is
// not limited to 1.
EfxFilter FitFilter(const BandValues& energy);

// A reverb's loss on each round is shaped by the same shelves.
BandValues DecayTimes(const EfxReverb& reverb);
// Sets the decay time and its two ratios.
void FitDecay(const BandValues& decay_s, EfxReverb& reverb);

}  // namespace earshot::mixer
