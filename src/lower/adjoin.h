// What those who write IL need to know of frames, without the back end's types.
#ifndef ABIDE_LOWER_ADJOIN_H
#define ABIDE_LOWER_ADJOIN_H

#include "convention/convention.h"

// Whether a function can have `adjoin` under the convention.
bool ab_can_adjoin(const Convention *convention);

#endif
