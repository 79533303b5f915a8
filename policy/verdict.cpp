#include "policy/verdict.hpp"
