#pragma once

#include <string_view>

namespace cordon::policy {

// Whether a tool asks this host by itself, for updates or statistics, and works as well when it is refused. Such a
// refusal is on record, but is nothing to tell the operator or to widen a policy for. `path` is empty for a look-up.
bool is_background_call(std::string_view host, std::string_view path);

}  // namespace cordon::policy
