#pragma once

namespace cordon::supervisor {

// In a new network namespace: brings up its only device, and gives it the proxy's capture range too.
void raise_loopback();

}  // namespace cordon::supervisor
