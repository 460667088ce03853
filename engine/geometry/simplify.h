#pragma once

#include "packet/scene.h"

namespace earshot {

// Takes a valid mesh in metres, and removes detail that sound cannot tell, in two steps:
//
//  1. Shallow bumps are filled, up to a plane that lies on their tops.
//  2. Flat stretches, old and new, are cut into fewer triangles.
//
// No wall opens. Borders, creases and changes of material keep every vertex, and flat stretches
// their planes. Bumps move only towards their front, from which the corners of a triangle run
// anticlockwise, and stay put wherever the rest of the mesh comes near. So they still meet whatever
// touched them: from either side in this mesh, and from the front in another.
//
// Runs on the calling thread's TBB arena, and gives the same result at any thread count. A mesh
// with nothing to gain comes back as it is.
MeshData Simplify(MeshData mesh);

}  // namespace earshot
