// Compiles the code that only Hopper and later cards take, for CI builds the engine for an older
// one.

#include "engine/math/bands.h"
#include "engine/math/team.h"

namespace earshot {

__global__ void AddInTeam(Bands* sum, Bands more) { Member<kWarp>::Add(*sum, more); }

}  // namespace earshot
