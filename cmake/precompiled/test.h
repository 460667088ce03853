#include <gmock/gmock.h>

#include <filesystem>
#include <random>

#include "common.h"
