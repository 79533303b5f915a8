#pragma once

#include <memory>
#include "proxy/credentials/credential.hpp"

namespace cordon::proxy {

// The credential for one of the model's services, or null if it needs none. It keeps a reference to `access`.
std::unique_ptr<Credential> model_credential(const ModelAccess& access);

}  // namespace cordon::proxy
