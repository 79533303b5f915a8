#include "bot/text/settings_json.hpp"

namespace cordon::bot {

Json json_of(const policy::Setting& setting) {
    using Kind = policy::Setting::Kind;
    if (setting.is(Kind::boolean)) return setting.boolean();
    if (setting.is(Kind::text)) return setting.text();
    if (setting.is(Kind::number)) return Json::parse(fmt::format("{}", setting.number()), "a number");
    if (setting.is(Kind::null)) return {};
    if (setting.is(Kind::list)) {
        std::vector<Json> items;
        for (const policy::Setting& item : setting.items()) items.push_back(json_of(item));
        return items;
    }
    Json object = Json::object({});
    for (const policy::Setting& member : setting.members()) object = object.with(member.key(), json_of(member));
    return object;
}

}  // namespace cordon::bot
